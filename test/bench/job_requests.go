package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/restamp/restamp/test/bench/report"
	"github.com/restamp/restamp/test/cluster"
)

// errBlind keeps a count of none from passing because nothing was counted.
var errBlind = errors.New("the audit log does not show the read and the write of a rollout that took place")

func restartJob(ctx context.Context, s *session, job *report.Job) error {
	all, witness := apps("app", s.count(1000)), apps("witness", 1)
	job.Work = fmt.Sprintf("restamp restarts among %d workloads, with nothing changed.", len(all))
	return s.with(ctx, restamp(restampConfig{}), func(ctx context.Context, in *instance) error {
		if err := in.deploy(ctx, slices.Concat(all, witness)); err != nil {
			return err
		}
		requests, err := in.requestsOfRestart(ctx, witness[0])
		if err != nil {
			return err
		}
		job.Row("Reads of a source's data", report.Count).Add(in.name, countIf(requests, readsData)).Exactly(0)
		job.Row("Writes to a workload", report.Count).Add(in.name, countIf(requests, writesWorkload)).Exactly(0)
		return nil
	})
}

func sharedJob(ctx context.Context, s *session, job *report.Job) error {
	all := apps("app", s.count(1000))
	for i := range all {
		all[i].sources = []source{{kind: secret, name: "shared", size: smallSize}}
	}
	job.Work = fmt.Sprintf("One Secret that %d workloads share changes.", len(all))
	return s.with(ctx, restamp(restampConfig{}), func(ctx context.Context, in *instance) error {
		if err := in.deploy(ctx, all); err != nil {
			return err
		}
		if err := in.awaitIdle(ctx); err != nil {
			return err
		}
		requests, err := in.requestsThroughRollout(ctx, time.Now(), all)
		if err == nil {
			job.Row("Reads of it", report.Count).Add(in.name, countIf(requests, readsData)).AtMost(2)
		}
		return err
	})
}

// requestsOfRestart restarts restamp, and returns the requests that the start brings. To know
// that those are over, it rolls the witness, which joins the queue behind them. The requests
// for the witness and its sources are left out.
func (in *instance) requestsOfRestart(ctx context.Context, witness app) ([]cluster.AuditEvent, error) {
	if err := errors.Join(in.awaitIdle(ctx), in.stop(ctx)); err != nil {
		return nil, err
	}
	began := time.Now()
	if err := in.start(ctx); err != nil {
		return nil, err
	}
	requests, err := in.requestsThroughRollout(ctx, began, []app{witness})
	return slices.DeleteFunc(requests, func(e cluster.AuditEvent) bool { return e.Name == witness.name }), err
}

// requestsThroughRollout rolls the apps, and returns restamp's requests from a time until it is idle again.
func (in *instance) requestsThroughRollout(ctx context.Context, since time.Time, all []app) ([]cluster.AuditEvent, error) {
	if _, err := in.roll(ctx, all); err != nil {
		return nil, err
	}
	if err := in.awaitIdle(ctx); err != nil {
		return nil, err
	}
	requests, err := in.requestsSince(since)
	if err == nil && (countIf(requests, readsData) == 0 || countIf(requests, writesWorkload) == 0) {
		err = errBlind
	}
	return requests, err
}
