package bench

import (
	"context"
	"fmt"

	"github.com/restamp/restamp/test/bench/report"
)

const largeLimitMB = 64

func largeJob(ctx context.Context, s *session, job *report.Job) error {
	all := apps("app", s.count(200))
	for i := range all {
		large := all[i].sources[i%2]
		large.size = 1_000_000
		all[i].sources = []source{large}
	}
	job.Work = fmt.Sprintf("%d sources of 1 MB, half of them Secrets, each with a workload, change together. "+
		"Then they change while restamp is down, so that it finds all of them at once.", len(all))
	return s.with(ctx, restamp(restampConfig{}), func(ctx context.Context, in *instance) error {
		measure := func(suffix string, c change) error {
			if _, err := in.awaitRollouts(ctx, c); err != nil {
				return err
			}
			peak, err := in.peak(ctx)
			if err == nil {
				peakRows(job, suffix).add(in.name, peak).resident.AtMost(largeLimitMB)
			}
			return err
		}

		if err := in.deploy(ctx, all); err != nil {
			return err
		}
		c, err := in.change(ctx, all)
		if err != nil {
			return err
		}
		if err := measure(", with their admission", c); err != nil {
			return err
		}

		if err := in.stop(ctx); err != nil {
			return err
		}
		if c, err = in.change(ctx, all); err != nil {
			return err
		}
		if err := in.start(ctx); err != nil {
			return err
		}
		return measure(", found at a start", c)
	})
}
