package bench

import (
	"context"
	"fmt"

	"github.com/restamp/restamp/test/bench/report"
)

const selectorRatio = 1.5

// A footprint is what a release holds, in itself and in the API server.
type footprint struct {
	peak    memory
	watches float64
}

func namespacesJob(ctx context.Context, s *session, job *report.Job) error {
	all := apps("app", s.count(1000))
	// The first stays in the namespace that every plane has.
	for i := 1; i < len(all); i++ {
		all[i] = all[i].movedTo(fmt.Sprint("team-", i))
	}
	job.Work = fmt.Sprintf("%d namespaces hold a workload with a ConfigMap and a Secret each. restamp admits the workloads, restarts, "+
		"and rolls all of them: once as a cluster-wide release, and once with a namespace selector that matches them all.", len(all))

	wide, err := s.footprintAmong(ctx, restampConfig{}, all)
	if err != nil {
		return err
	}
	peakRows(job, ", cluster-wide").add(report.Restamp, wide.peak)
	job.Row("Open watches, cluster-wide", report.Count).Add(report.Restamp, wide.watches)

	selecting, err := s.footprintAmong(ctx, restampConfig{values: "namespaceSelector: " + scopeLabel + "=true"}, all)
	if err != nil {
		return err
	}
	peakRows(job, ", with the selector").add(report.Restamp, selecting.peak).
		resident.AtMostTimes(selectorRatio, wide.peak.resident, "cluster-wide")
	job.Row("Open watches, with the selector", report.Count).Add(report.Restamp, selecting.watches)
	return nil
}

// footprintAmong does the job's work for one release, on a new plane.
func (s *session) footprintAmong(ctx context.Context, config restampConfig, all []app) (f footprint, err error) {
	err = s.onPlane(ctx, func(ctx context.Context, p *plane) error {
		if err := inParallel(ctx, writers, all[1:], func(ctx context.Context, a app) error {
			return p.createNamespace(ctx, a.namespace)
		}); err != nil {
			return err
		}
		in, err := p.install(ctx, restamp(config))
		if err != nil {
			return err
		}
		if err := in.deploy(ctx, all); err != nil {
			return err
		}
		first, err := in.peak(ctx)
		if err != nil {
			return err
		}
		if err := in.restart(ctx); err != nil {
			return err
		}
		// This fails if the release leaves a namespace out, which would save it memory.
		if _, err := in.roll(ctx, all); err != nil {
			return err
		}
		second, err := in.peak(ctx)
		if err != nil {
			return err
		}
		f.peak = first.max(second)
		f.watches, err = in.stopAndCountWatches(ctx)
		return err
	})
	return f, err
}
