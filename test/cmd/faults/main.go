// Command faults runs the fault campaign: see package faults.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/restamp/restamp/test/faults"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "faults:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	opts := faults.Options{Table: os.Stdout, Log: os.Stderr}
	names := flag.String("fault", "", "the faults to inject, with commas between (default: all of "+strings.Join(faults.Names(), ",")+")")
	flag.IntVar(&opts.Rounds, "rounds", 5, "how often to inject each")
	flag.Uint64Var(&opts.Seed, "seed", 1, "draws the order of the faults and the writes")
	flag.Parse()
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	}
	opts.Faults = strings.FieldsFunc(*names, func(r rune) bool { return r == ',' || r == ' ' })

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if opts.Dir, err = os.MkdirTemp("", "restamp-faults-"); err != nil {
		return err
	}
	// Removing fails unless the folder is empty, and so holds nothing to look into.
	if err = faults.Run(ctx, opts); err != nil && ctx.Err() == nil && os.Remove(opts.Dir) != nil {
		return fmt.Errorf("%w\nthe logs are in %s", err, opts.Dir)
	}
	return errors.Join(err, os.RemoveAll(opts.Dir))
}
