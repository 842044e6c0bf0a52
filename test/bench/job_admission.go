package bench

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/restamp/restamp/test/bench/report"
)

const concurrentAdmissions = 50

func admissionJob(ctx context.Context, s *session, job *report.Job) error {
	// As kube-prometheus's Grafana has: its settings, its data sources and its dashboards.
	sources := []source{{kind: secret, name: "config", size: smallSize}, {kind: secret, name: "datasources", size: smallSize}}
	for i := range 34 {
		sources = append(sources, source{kind: configMap, name: fmt.Sprint("dashboard-", i), size: 20_000})
	}
	all := apps("grafana", max(concurrentAdmissions, s.count(250)))
	for i := range all {
		all[i].sources = sources
	}
	job.Work = fmt.Sprintf("%d workloads are created, %d at a time, on the same %d sources: two small Secrets, and ConfigMaps of 20 KB. "+
		"The subjects take turns. Runs: %d.", len(all), concurrentAdmissions, len(sources), s.Runs)

	stamped := job.Row("Stamped", report.Count)
	p50, p99 := job.Row("Creating one, p50", report.Milliseconds), job.Row("Creating one, p99", report.Milliseconds)
	admit := func(ctx context.Context, in *instance) error {
		if err := in.createSources(ctx, sources); err != nil {
			return err
		}
		times, unstamped, err := in.admitTogether(ctx, all)
		if err != nil {
			return err
		}
		p50.Add(in.name, report.Percentile(times, 50))
		p99.Add(in.name, report.Percentile(times, 99))
		if in.stamp != "" {
			stamped.Add(in.name, float64(len(all)-unstamped))
		}
		if unstamped > 0 {
			return fmt.Errorf("%d workloads were left unstamped", unstamped)
		}
		return nil
	}
	err := s.inTurn(ctx, turn{floor(), admit}, turn{bareWebhook("deployments"), admit}, turn{restamp(restampConfig{}), admit})
	if err != nil {
		return err
	}
	stamped.Exactly(float64(len(all)))
	p50.AtMostTimes(2, p50.Median(report.Floor), "nothing installed")
	return nil
}

// admitTogether returns the milliseconds that each create took.
func (in *instance) admitTogether(ctx context.Context, all []app) (times []float64, unstamped int, err error) {
	var mu sync.Mutex
	err = inParallel(ctx, concurrentAdmissions, all, func(ctx context.Context, a app) error {
		d, began := a.deployment(), time.Now()
		err := in.admit(ctx, d)
		took := time.Since(began)

		mu.Lock()
		defer mu.Unlock()
		times = append(times, milliseconds(took))
		if errors.Is(err, errUnstamped) {
			unstamped++
			return nil
		}
		return err
	})
	return times, unstamped, err
}
