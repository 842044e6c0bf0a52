package bench

import (
	"context"
	"fmt"

	"github.com/restamp/restamp/test/bench/report"
)

func optInJob(ctx context.Context, s *session, job *report.Job) error {
	workloads, others := s.count(100), apps("other", s.count(10_000))
	job.Work = fmt.Sprintf("With every way of opting in turned on: %d workloads, then %d that have not opted in, then a restart among them.",
		workloads, len(others))
	sub := restamp(restampConfig{values: "optIn: [label, annotation, namespace, reloader, wave]"})
	return s.onPlane(ctx, func(ctx context.Context, p *plane) error {
		peaks, err := p.crowd(ctx, []subject{sub}, apps("app", workloads), func(ctx context.Context, p *plane) error {
			bystander, err := p.install(ctx, floor())
			if err != nil {
				return err
			}
			return bystander.createWorkloads(ctx, others)
		})
		if err != nil {
			return err
		}
		peakRows(job, " among them").add(sub.name, peaks[0].crowded).resident.AtMostTimes(flatRatio, peaks[0].quiet.resident, "quiet")
		return nil
	})
}
