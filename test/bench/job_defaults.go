package bench

import (
	"context"
	"fmt"
	"slices"

	"github.com/restamp/restamp/test/bench/report"
)

func defaultsJob(ctx context.Context, s *session, job *report.Job) error {
	all := apps("app", s.count(1000))
	job.Work = fmt.Sprintf("Both sources of %d workloads change, with restamp's delays at their defaults. "+
		"In place of the controllers, the benchmark writes a status that shows each rollout complete as soon as it sees it.", len(all))
	return s.with(ctx, restamp(restampConfig{delays: true}), func(ctx context.Context, in *instance) error {
		if err := in.deployAndComplete(ctx, all); err != nil {
			return err
		}
		took, err := in.roll(ctx, all)
		if err != nil {
			return err
		}
		// A second rollout would be held back by the delays. One that is asked
		// for now, of the workload that rolled last, comes after any such.
		lastOf := in.rollouts.soFar().lastOf
		last := slices.IndexFunc(all, func(a app) bool { return a.name == lastOf })
		if _, err := in.roll(ctx, only(configMap, all[last:last+1])); err != nil {
			return err
		}
		if err := in.awaitIdle(ctx); err != nil {
			return err
		}
		job.Row("Rollouts", report.Count).Add(in.name, float64(in.rollouts.soFar().count-1)).Exactly(float64(len(all)))
		job.Row("Time to the last rollout", report.Seconds).Add(in.name, took.Seconds())
		return nil
	})
}
