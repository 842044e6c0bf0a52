package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/restamp/restamp/test/bench/report"
)

// singleChanges is how many sources are changed one at a time.
const singleChanges = 200

// A comparison is the work that every subject does alike, and its rows.
type comparison struct {
	apps []app

	memory memoryRows

	create, single, read, twoReads, writing, mass, cpu, rollouts, requests *report.Row
}

func compareJob(ctx context.Context, s *session, job *report.Job) error {
	c := comparison{
		apps:     apps("app", s.count(1000)),
		memory:   peakRows(job, "").charted(),
		create:   job.Row("Creating a workload, median", report.Milliseconds).Charted(),
		single:   job.Row("From a source's write to the changed template, median", report.Milliseconds).Charted(),
		read:     job.Row("One live read of a source, median", report.Milliseconds),
		twoReads: job.Row("Two live reads in parallel, median", report.Milliseconds),
		writing:  job.Row("All sources changed: time to write them", report.Seconds),
		mass:     job.Row("All sources changed: time to the last rollout", report.Seconds).Charted(),
		cpu:      job.Row("All sources changed: CPU", report.Seconds).Charted(),
		rollouts: job.Row("All sources changed: rollouts", report.Count),
		requests: job.Row("All sources changed: API requests", report.Count),
	}
	job.Work = fmt.Sprintf("%d workloads with a ConfigMap and a Secret each, one subject at a time, taking turns. Runs: %d. "+
		"Reloader runs once, without a selector, which would match every source. %d ConfigMaps change one at a time. "+
		"With nothing installed, the benchmark makes the reads and the patch itself, as a ServiceAccount over HTTP/1.1.",
		len(c.apps), s.Runs, len(c.singles()))

	turns := []turn{{floor(), c.run}, {restamp(restampConfig{}), c.run}}
	if s.Wave.Path != "" {
		turns = append(turns, turn{wave(s.Wave), c.run})
	}
	if err := s.inTurn(ctx, turns...); err != nil {
		return err
	}
	if s.Reloader.Path != "" {
		if err := s.with(ctx, reloader(s.Reloader, report.Reloader), c.run); err != nil {
			return err
		}
	}

	c.memory.resident.AtMostTimesWave(0.7)
	c.create.AtMostWavePlus(c.twoReads.Median(report.Floor), "two reads")
	c.single.AtMostWavePlus(c.read.Median(report.Floor), "one read")
	c.mass.AtMostTimesWave(1)
	c.cpu.AtMostTimesWave(1)
	return nil
}

func (c comparison) run(ctx context.Context, in *instance) error {
	if err := in.createSources(ctx, sourcesOf(c.apps)); err != nil {
		return err
	}
	type phase struct {
		name string
		run  func(context.Context, *instance) error
	}
	phases := []phase{{"creating", c.createSingly}, {"single changes", c.changeSingly}, {"mass change", c.changeAll}}
	if in.name == report.Floor {
		phases = []phase{{"creating", c.createSingly}, {"single changes and reads", c.measureFloors}, {"writing", c.writeAll}}
	}
	for _, phase := range phases {
		if err := in.awaitIdle(ctx); err != nil {
			return err
		}
		in.log.Printf("%s: %s", in.name, phase.name)
		if err := phase.run(ctx, in); err != nil {
			return err
		}
	}
	return nil
}

// singles are the apps that change one at a time.
func (c comparison) singles() []app { return c.apps[:min(len(c.apps), singleChanges)] }

func (c comparison) createSingly(ctx context.Context, in *instance) error {
	return addMedian(ctx, c.create, in.name, c.apps, func(ctx context.Context, a app) (time.Duration, error) {
		d, began := a.deployment(), time.Now()
		err := in.admit(ctx, d)
		return time.Since(began), err
	})
}

func (c comparison) changeSingly(ctx context.Context, in *instance) error {
	return addMedian(ctx, c.single, in.name, only(configMap, c.singles()), func(ctx context.Context, a app) (time.Duration, error) {
		return in.roll(ctx, []app{a})
	})
}

func (c comparison) measureFloors(ctx context.Context, in *instance) error {
	client, err := newFloorClient(ctx, in, c.apps[0])
	if err != nil {
		return err
	}
	if err := addMedian(ctx, c.single, in.name, only(configMap, c.singles()), client.roll); err != nil {
		return err
	}
	if err := addMedian(ctx, c.read, in.name, sourcesOf(c.singles()), client.read); err != nil {
		return err
	}
	return addMedian(ctx, c.twoReads, in.name, c.singles(), client.readTogether)
}

// addMedian times the items one after another, and adds the median to the row.
func addMedian[T any](ctx context.Context, row *report.Row, subject string, items []T, timed func(context.Context, T) (time.Duration, error)) error {
	var times []float64
	for _, item := range items {
		took, err := timed(ctx, item)
		if err != nil {
			return err
		}
		times = append(times, milliseconds(took))
	}
	row.Add(subject, report.Percentile(times, 50))
	return nil
}

func (c comparison) writeAll(ctx context.Context, in *instance) error {
	changed, err := in.change(ctx, c.apps)
	if err == nil {
		c.writing.Add(in.name, changed.written.Sub(changed.began).Seconds())
	}
	return err
}

func (c comparison) changeAll(ctx context.Context, in *instance) error {
	before := in.rollouts.soFar()
	var changed change
	cpu, err := in.cpuDuring(func() (err error) {
		if changed, err = in.change(ctx, c.apps); err != nil {
			return err
		}
		if _, err := in.awaitRollouts(ctx, changed); err != nil {
			return err
		}
		// A subject that rolls once for each source has more to come.
		return in.awaitIdle(ctx)
	})
	if err != nil {
		return err
	}
	after := in.rollouts.soFar()
	requests, err := in.requestsSince(changed.began)
	if err != nil {
		return err
	}
	peak, err := in.peak(ctx)
	if err != nil {
		return err
	}
	c.memory.add(in.name, peak)
	c.writing.Add(in.name, changed.written.Sub(changed.began).Seconds())
	c.mass.Add(in.name, after.last.Sub(changed.began).Seconds())
	c.cpu.Add(in.name, cpu.Seconds())
	c.rollouts.Add(in.name, float64(after.count-before.count))
	c.requests.Add(in.name, float64(len(requests)))
	return nil
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
