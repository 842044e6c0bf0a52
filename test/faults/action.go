package faults

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"time"
)

// An action is something that people and their tools do to an app.
type action func(context.Context, *site, *app) error

// everyday is the mix of a wave.
func everyday() []action {
	return []action{change, change, change, changeBoth, changeUnderHold, releaseBy((*site).patch), releaseByReplace, replaceUnchanged, touch}
}

// A verb is a way to write a manifest.
type verb func(*site, context.Context, document) error

// set gives the source's consumed key a value that it never had.
func (s *site) set(ctx context.Context, source object, forImage string) error {
	return s.setTo(ctx, source, rand.Text(), forImage)
}

func (s *site) setTo(ctx context.Context, source object, value, forImage string) error {
	return s.patch(ctx, source.document(nil, map[string]string{forImageKey: forImage}).withData(map[string]string{"value": value}))
}

func change(ctx context.Context, s *site, a *app) error { return s.set(ctx, a.anySource(), "") }

func (a *app) anySource() object {
	if sometimes() {
		return a.secret
	}
	return a.configMap
}

// changeBoth makes its second change just as the first has settled.
func changeBoth(ctx context.Context, s *site, a *app) error {
	err := s.set(ctx, a.secret, "")
	time.Sleep(settle)
	return errors.Join(err, s.set(ctx, a.configMap, ""))
}

func changeUnderHold(ctx context.Context, s *site, a *app) error {
	return errors.Join(a.hold(ctx, s, true), change(ctx, s, a))
}

func (a *app) hold(ctx context.Context, s *site, held bool) error {
	a.held = held
	var errs []error
	for _, workload := range a.workloads {
		errs = append(errs, s.patch(ctx, workload.document(nil, map[string]string{holdKey: strconv.FormatBool(held)})))
	}
	return errors.Join(errs...)
}

func (a *app) liftHold(ctx context.Context, s *site) error {
	if !a.held {
		return nil
	}
	return a.hold(ctx, s, false)
}

// releaseBy changes config and then the image, as Helm does. That is to be one rollout.
func releaseBy(write verb) action {
	return func(ctx context.Context, s *site, a *app) error {
		began := time.Now()
		a.image = "app:" + rand.Text()
		err := errors.Join(s.set(ctx, a.configMap, a.image), a.apply(ctx, s, write, nil))
		a.slowRelease = time.Since(began) >= settle
		return err
	}
}

// releaseByReplace keeps clear of a stated limit. A replace that no replica sees drops the record, and with it the
// only trace of the change. A Job has no pod left that could tell of it.
func releaseByReplace(ctx context.Context, s *site, a *app) error {
	if s.mayBeUnattended.Load() && a.has(byJob) {
		return releaseBy((*site).patch)(ctx, s, a)
	}
	return releaseBy((*site).replace)(ctx, s, a)
}

func (a *app) apply(ctx context.Context, s *site, write verb, annotations map[string]string) error {
	var errs []error
	for _, workload := range a.workloads {
		// A Job's template cannot be written again.
		if workload.kind != jobKind {
			errs = append(errs, write(s, ctx, a.manifest(workload, annotations)))
		}
	}
	return errors.Join(errs...)
}

func replaceUnchanged(ctx context.Context, s *site, a *app) error {
	return a.apply(ctx, s, (*site).replace, nil)
}

// touch writes what no pod consumes.
func touch(ctx context.Context, s *site, a *app) error {
	return errors.Join(
		s.patch(ctx, a.configMap.document(nil, map[string]string{syncedKey: rand.Text()})),
		s.patch(ctx, a.secret.document(nil, nil).withData(map[string]string{"other": rand.Text()})),
	)
}
