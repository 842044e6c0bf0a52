// Command bench runs the benchmark: see package bench.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/restamp/restamp/test/bench"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	opts := bench.Options{Table: os.Stdout, Log: os.Stderr}
	jobs := flag.String("job", "", "the jobs to run, with commas between (default: all of "+strings.Join(bench.JobNames(), ",")+")")
	flag.StringVar(&opts.Wave.Path, "wave", "", "the `path` of a Wave binary; it listens on ports 8080 and 9443 of every interface")
	flag.StringVar(&opts.Wave.Version, "wave-version", "", "Wave's version, for the report")
	flag.StringVar(&opts.Reloader.Path, "reloader", "", "the `path` of a Reloader binary; it listens on port 9090 of every interface")
	flag.StringVar(&opts.Reloader.Version, "reloader-version", "", "Reloader's version, for the report")
	flag.Float64Var(&opts.Scale, "scale", 1, "multiplies every count of objects and the ten-minute wait of keys, for trying the benchmark out")
	flag.IntVar(&opts.Runs, "runs", 3, "how often the subjects of compare, admission and pinning take turns")
	flag.StringVar(&opts.Out, "out", ".cache/bench", "the `folder` for the results; those of other jobs are kept")
	flag.BoolVar(&opts.Profile, "profile", false, "save restamp's CPU and heap profiles, and this run's results, in profiles under that folder")
	flag.Parse()
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	}
	opts.Jobs = strings.FieldsFunc(*jobs, func(r rune) bool { return r == ',' })

	// This process shares its cores with what it measures.
	debug.SetGCPercent(400)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	return bench.Run(ctx, opts)
}
