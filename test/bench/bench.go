// Package bench measures restamp, and optionally Wave and Reloader, each as its
// own process on a new local control plane. The files named job_*.go hold the
// jobs and their targets.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/restamp/restamp/test/bench/report"
)

// Options configure a run.
type Options struct {
	// Jobs are names from [JobNames]. None means all.
	Jobs []string
	// Wave and Reloader are the peers to measure. One without a path is left out.
	Wave, Reloader Program
	// Scale multiplies every count of objects, and the wait of the job keys. Only 1 judges the product.
	Scale float64
	// Runs is how often the subjects take turns, in the jobs that compare times.
	Runs int
	// Out is the folder for the results, which join those already there.
	Out string
	// Profile saves restamp's CPU and heap profiles. Since that changes the
	// figures, they are kept apart, beside the profiles.
	Profile bool
	// Table receives the results of this run, and Log its progress.
	Table, Log io.Writer
}

// A job is one row of work, with its targets.
type job struct {
	name string
	run  func(context.Context, *session, *report.Job) error
}

func jobs() []job {
	return []job{
		{"unrelated", unrelatedJob},
		{"compare", compareJob},
		{"defaults", defaultsJob},
		{"restart", restartJob},
		{"shared", sharedJob},
		{"large", largeJob},
		{"admission", admissionJob},
		{"growth", growthJob},
		{"churn", churnJob},
		{"opt-in", optInJob},
		{"namespaces", namespacesJob},
		{"pinning", pinningJob},
		{"csi", csiJob},
		{"keys", keysJob},
		{"pods", podsJob},
	}
}

// JobNames lists the jobs, in the order in which they run.
func JobNames() (names []string) {
	for _, j := range jobs() {
		names = append(names, j.name)
	}
	return names
}

// A session is what the jobs of one run share.
type session struct {
	Options
	log     *log.Logger
	product product
	// profiles is the current job's folder, or empty.
	profiles string
}

// count scales a number of objects.
func (s *session) count(full int) int { return max(2, int(math.Round(float64(full)*s.Scale))) }

// Run runs the jobs and saves the results after each. A job that fails or misses
// a target stops no other, and is reported in the error.
func Run(ctx context.Context, opts Options) error {
	if err := opts.validate(); err != nil {
		return err
	}
	if opts.Profile {
		opts.Out = filepath.Join(opts.Out, "profiles")
	}
	saved, err := report.Load(opts.Out)
	if err != nil {
		return err
	}
	work, err := os.MkdirTemp("", "restamp-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()

	s := &session{Options: opts, log: log.New(opts.Log, "", log.Ltime)}
	s.log.Print("Building restamp")
	if s.product, err = buildProduct(ctx, work); err != nil {
		return err
	}
	setup, err := s.describeSetup(ctx)
	if err != nil {
		return err
	}

	var fresh report.Report
	for _, j := range jobs() {
		if len(opts.Jobs) > 0 && !slices.Contains(opts.Jobs, j.name) {
			continue
		}
		result := s.runJob(ctx, j, setup)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		fresh.Put(result, JobNames())
		saved.Put(result, JobNames())
		if err := saved.Save(opts.Out); err != nil {
			return err
		}
	}
	fmt.Fprint(opts.Table, fresh.Markdown())
	s.log.Print("The results are in ", opts.Out)
	return fresh.Shortfalls()
}

func (s *session) runJob(ctx context.Context, j job, setup report.Setup) report.Job {
	s.log.Print("Job ", j.name)
	started := time.Now()
	result := report.Job{Name: j.name, Setup: setup}
	var err error
	if s.Profile {
		s.profiles = filepath.Join(s.Out, j.name)
		err = os.RemoveAll(s.profiles)
	}
	if err == nil {
		err = j.run(ctx, s, &result)
	}
	if err != nil {
		result.Failure = err.Error()
		s.log.Printf("Job %s failed: %v", j.name, err)
	}
	s.log.Printf("Job %s took %v", j.name, time.Since(started).Round(time.Second))
	return result
}

func (o Options) validate() error {
	for _, name := range o.Jobs {
		if !slices.Contains(JobNames(), name) {
			return fmt.Errorf("there is no job %q; the jobs are %v", name, JobNames())
		}
	}
	if o.Scale <= 0 || o.Runs < 1 {
		return errors.New("the scale and the number of runs must be positive")
	}
	return nil
}
