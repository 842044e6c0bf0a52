package bench

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/restamp/restamp/test/bench/report"
	"github.com/restamp/restamp/test/cluster"
)

// patchWindow is long, so that patches which are only put off still count.
const patchWindow = 10 * time.Minute

func keysJob(ctx context.Context, s *session, job *report.Job) error {
	shared := source{kind: secret, name: "shared", size: smallSize, hasFixedKey: true}
	dependents := func(prefix string, n int, key string) []app {
		all := apps(prefix, n)
		for i := range all {
			all[i].sources, all[i].key = []source{shared}, key
		}
		return all
	}
	consumers, others := dependents("consumer", s.count(40), dataKey), dependents("other", s.count(960), fixedKey)
	patchLimit := len(consumers) + s.count(10)
	// With one source, it rolls exactly once.
	witness := only(configMap, apps("witness", 1))
	window := time.Duration(float64(patchWindow) * s.Scale)
	job.Work = fmt.Sprintf("One key of a Secret changes. Of its %d dependents, %d consume that key and the others another. "+
		"restamp's delays are at their defaults, and the benchmark completes each rollout. "+
		"Every request to patch a workload in the next %.0f s counts, dry runs too. Then restamp restarts.",
		len(consumers)+len(others), len(consumers), window.Seconds())

	return s.with(ctx, restamp(restampConfig{delays: true}), func(ctx context.Context, in *instance) error {
		if err := in.deployAndComplete(ctx, slices.Concat(consumers, others, witness)); err != nil {
			return err
		}
		if err := in.awaitIdle(ctx); err != nil {
			return err
		}
		patches, err := in.patchesWithin(ctx, window, consumers)
		if err != nil {
			return err
		}
		rolled := in.rollouts.soFar().count
		job.Row("Rollouts", report.Count).Add(in.name, float64(rolled)).Exactly(float64(len(consumers)))
		job.Row("Patch requests for a workload", report.Count).Add(in.name, countIf(patches, writesWorkload)).AtMost(float64(patchLimit))
		job.Row("Patch requests for anything, such as the webhook's check of itself", report.Count).Add(in.name, float64(len(patches)))

		requests, err := in.requestsOfRestart(ctx, witness[0])
		if err != nil {
			return err
		}
		again := in.rollouts.soFar().count - rolled - len(witness)
		job.Row("After a restart: reads of the Secret", report.Count).Add(in.name, countIf(requests, readsData)).AtMost(1)
		job.Row("After a restart: rollouts", report.Count).Add(in.name, float64(again)).Exactly(0)
		job.Row("After a restart: writes to a workload", report.Count).Add(in.name, countIf(requests, writesWorkload))
		return nil
	})
}

// patchesWithin rolls the apps, and returns restamp's patch requests in the window that starts
// with the change. A window that ends before the last rollout, as at a small scale, is extended to it.
func (in *instance) patchesWithin(ctx context.Context, window time.Duration, all []app) ([]cluster.AuditEvent, error) {
	began := time.Now()
	if _, err := in.roll(ctx, all); err != nil {
		return nil, err
	}
	window = max(window, time.Since(began))
	end := began.Add(window)
	in.log.Printf("Counting patches until %s", end.Format(time.TimeOnly))
	if err := pause(ctx, time.Until(end)); err != nil {
		return nil, err
	}
	// This fails if the process has ended, and gives the audit log time for the last request.
	if err := in.awaitIdle(ctx); err != nil {
		return nil, err
	}
	requests, err := in.requestsSince(began)
	patches := slices.DeleteFunc(requests, func(e cluster.AuditEvent) bool { return e.Verb != "patch" || e.Time.After(end) })
	if n := int(countIf(patches, writesWorkload)); err == nil && n < len(all) {
		err = fmt.Errorf("the audit log shows %d patches for %d rollouts that took place", n, len(all))
	}
	return patches, err
}
