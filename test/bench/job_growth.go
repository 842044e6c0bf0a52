package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/restamp/restamp/test/bench/report"
)

// costs are what restamp needs with some number of workloads.
type costs struct {
	// These are milliseconds for each workload.
	create, roll, cpu float64
	// heap is in bytes.
	heap float64
	peak memory
}

func growthJob(ctx context.Context, s *session, job *report.Job) error {
	few, many := s.count(1000), s.count(10_000)
	all := apps("app", many)
	job.Work = fmt.Sprintf("restamp grows to %d and then to %d workloads with a ConfigMap and a Secret each. "+
		"At each size every ConfigMap changes. Heap for each workload leaves out what restamp holds with none.", few, many)
	return s.with(ctx, restamp(restampConfig{pprof: true}), func(ctx context.Context, in *instance) error {
		empty, err := in.pprof.liveHeap(ctx)
		if err != nil {
			return err
		}
		small, err := in.grow(ctx, all[:few], all[:few])
		if err != nil {
			return err
		}
		large, err := in.grow(ctx, all, all[few:])
		if err != nil {
			return err
		}

		both := func(measure string, unit report.Unit, atFew, atMany float64) *report.Row {
			job.Row(fmt.Sprintf("%s, at %d", measure, few), unit).Add(in.name, atFew)
			return job.Row(fmt.Sprintf("%s, at %d", measure, many), unit).Add(in.name, atMany)
		}
		base := fmt.Sprint("at ", few)
		job.Row("Live heap, with none", report.MB).Add(in.name, empty/1e6)
		both("Live heap for each", report.KB, (small.heap-empty)/1e3/float64(few), (large.heap-empty)/1e3/float64(many)).AtMost(4)
		peakRows(job, fmt.Sprint(", at ", few)).add(in.name, small.peak)
		peakRows(job, fmt.Sprint(", at ", many)).add(in.name, large.peak).resident.AtMost(120)
		both("Time for each to be created", report.Milliseconds, small.create, large.create).AtMostTimes(1.5, small.create, base)
		both("Time for each to roll", report.Milliseconds, small.roll, large.roll).AtMostTimes(1.5, small.roll, base)
		both("CPU for each to roll", report.Milliseconds, small.cpu, large.cpu)
		return nil
	})
}

// grow creates the apps that are added, and then rolls all.
func (in *instance) grow(ctx context.Context, all, added []app) (c costs, err error) {
	in.log.Printf("Growing to %d", len(all))
	if err := in.createSources(ctx, sourcesOf(added)); err != nil {
		return c, err
	}
	began := time.Now()
	if err := in.createWorkloads(ctx, added); err != nil {
		return c, err
	}
	c.create = milliseconds(time.Since(began)) / float64(len(added))
	if err := in.awaitIdle(ctx); err != nil {
		return c, err
	}

	in.log.Printf("Rolling %d", len(all))
	var took time.Duration
	cpu, err := in.cpuDuring(func() (err error) {
		took, err = in.roll(ctx, only(configMap, all))
		return err
	})
	if err != nil {
		return c, err
	}
	c.roll, c.cpu = milliseconds(took)/float64(len(all)), milliseconds(cpu)/float64(len(all))
	if c.peak, err = in.peak(ctx); err != nil {
		return c, err
	}
	c.heap, err = in.pprof.liveHeap(ctx)
	return c, err
}
