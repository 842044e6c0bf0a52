package bench

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/test/cluster"
	"github.com/restamp/restamp/test/process"
)

const (
	// patience is how long a subject may go without progress.
	patience     = 90 * time.Second
	pollInterval = 25 * time.Millisecond
	// A subject is idle once it has spent this long all but without CPU time.
	idleTime = 500 * time.Millisecond
)

var errUnstamped = errors.New("the webhook left it unstamped")

// A subject is something to measure, in one configuration.
type subject struct {
	// name is its column in the report.
	name  string
	optIn func(*metav1.ObjectMeta)
	// stamp is the annotation that its webhook puts on a pod template, if it has one.
	stamp string
	// prepare is nil unless the subject needs something on the plane, but no process.
	prepare func(context.Context, *plane) error
	// install is nil for a subject without a process.
	install func(context.Context, *plane) (installation, error)
}

// An installation is a subject's rights and webhook on a plane.
type installation struct {
	// user is its name in the audit log.
	user   string
	launch func(context.Context) (daemon, error)
	close  func() error
	// pprof is nil unless it serves profiles.
	pprof *pprofServer
}

type daemon interface {
	PID() int
	Alive() error
	Logs() string
	Stop() error
}

// An instance is a subject at work on a plane.
type instance struct {
	*plane
	subject
	installation
	// daemon and sampler are nil while it is stopped, and for the floor.
	daemon  daemon
	sampler *memorySampler
	// endProfile is nil unless a profile is being taken.
	endProfile func(context.Context) error
}

func (p *plane) install(ctx context.Context, sub subject) (*instance, error) {
	in := &instance{plane: p, subject: sub}
	if sub.prepare != nil {
		return in, sub.prepare(ctx, p)
	}
	if sub.install == nil {
		return in, nil
	}
	var err error
	if in.installation, err = sub.install(ctx, p); err != nil {
		return nil, fmt.Errorf("installing %s: %w", sub.name, err)
	}
	p.instances = append(p.instances, in)
	return in, in.start(ctx)
}

// start returns when the process watches both kinds of source, admits, and is idle.
func (in *instance) start(ctx context.Context) (err error) {
	began := time.Now()
	if in.daemon, err = in.launch(ctx); err != nil {
		return fmt.Errorf("starting %s: %w", in.name, err)
	}
	in.sampler = sampleMemory(ctx, in.daemon.PID())
	if in.profiles != "" && in.pprof != nil {
		if in.endProfile, err = in.pprof.record(ctx, in.profiles); err != nil {
			return err
		}
	}
	err = in.await(ctx, func(ctx context.Context) error {
		requests, err := in.requestsSince(began)
		if err != nil {
			return err
		}
		for _, resource := range []string{"configmaps", "secrets"} {
			if !slices.ContainsFunc(requests, func(e cluster.AuditEvent) bool {
				return e.Verb == "watch" && e.Resource == resource && e.Code == http.StatusOK
			}) {
				return fmt.Errorf("it does not watch %s", resource)
			}
		}
		return in.admit(ctx, app{name: "probe"}.deployment(), metav1.DryRunAll)
	})
	if err != nil {
		return fmt.Errorf("starting %s: %w", in.name, err)
	}
	return in.awaitIdle(ctx)
}

func (in *instance) stop(ctx context.Context) (err error) {
	if in.endProfile != nil {
		err, in.endProfile = in.endProfile(ctx), nil
	}
	if in.daemon != nil {
		in.sampler.stop()
		err = errors.Join(err, in.daemon.Stop())
		in.daemon, in.sampler = nil, nil
	}
	return err
}

func (in *instance) restart(ctx context.Context) error {
	if err := in.stop(ctx); err != nil {
		return err
	}
	return in.start(ctx)
}

// remove ends the instance. After a failure, its error quotes the log.
func (in *instance) remove(ctx context.Context, failed bool) (err error) {
	if failed && in.daemon != nil {
		lines := strings.Split(strings.TrimSpace(in.daemon.Logs()), "\n")
		err = fmt.Errorf("the log of %s ends:\n%s", in.name, strings.Join(lines[max(0, len(lines)-5):], "\n"))
	}
	return errors.Join(err, in.stop(ctx), in.close())
}

// admit opts the workload in and creates it. A webhook that is skipped would look fast, so that fails.
func (in *instance) admit(ctx context.Context, d *appsv1.Deployment, dryRun ...string) error {
	in.optIn(&d.ObjectMeta)
	stored, err := in.client.AppsV1().Deployments(d.Namespace).Create(ctx, d, metav1.CreateOptions{DryRun: dryRun})
	if err == nil && in.stamp != "" && stored.Spec.Template.Annotations[in.stamp] == "" {
		return fmt.Errorf("creating %s: %w", d.Name, errUnstamped)
	}
	return err
}

func (in *instance) createWorkloads(ctx context.Context, all []app) error {
	return inParallel(ctx, writers, all, func(ctx context.Context, a app) error { return in.admit(ctx, a.deployment()) })
}

// deploy creates the apps' sources and then their workloads.
func (in *instance) deploy(ctx context.Context, all []app) error {
	if err := in.createSources(ctx, sourcesOf(all)); err != nil {
		return err
	}
	return in.createWorkloads(ctx, all)
}

// roll changes the apps' sources, and returns the time from the first write until each has rolled.
func (in *instance) roll(ctx context.Context, all []app) (time.Duration, error) {
	c, err := in.change(ctx, all)
	if err != nil {
		return 0, err
	}
	last, err := in.awaitRollouts(ctx, c)
	return last.Sub(c.began), err
}

// awaitRollouts returns when the last workload rolled for the change, or fails if one never does.
func (in *instance) awaitRollouts(ctx context.Context, c change) (time.Time, error) {
	fewest, progressed := len(c.due), time.Now()
	for {
		n, last := in.rollouts.outstanding(c)
		switch {
		case n == 0:
			return last, nil
		case n < fewest:
			fewest, progressed = n, time.Now()
		case time.Since(progressed) > patience:
			return last, fmt.Errorf("under %s, %d of %d workloads missed their rollout", in.name, n, len(c.due))
		}
		// Times come from the watch, so looking seldom costs no precision, and spares the CPU.
		if err := errors.Join(pause(ctx, pollInterval+time.Duration(n)*50*time.Microsecond), in.alive()); err != nil {
			return last, err
		}
	}
}

// alive returns how the process ended, if it has. The floor has none.
func (in *instance) alive() error {
	if in.daemon == nil {
		return nil
	}
	return in.daemon.Alive()
}

func (in *instance) awaitIdle(ctx context.Context) error {
	if in.daemon == nil {
		return nil
	}
	return in.await(ctx, func(ctx context.Context) error {
		rolled := in.rollouts.soFar().count
		used, err := in.cpuDuring(func() error { return pause(ctx, idleTime) })
		if err == nil && (used > clockTick || in.rollouts.soFar().count != rolled) {
			return fmt.Errorf("%s is still busy", in.name)
		}
		return err
	})
}

// await polls until ready returns nil. It gives up at once if the process ends.
func (in *instance) await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var died error
	err := process.Await(ctx, func(ctx context.Context) error {
		if died = in.daemon.Alive(); died != nil {
			return nil //nolint:nilerr // It ends the wait, and is returned below.
		}
		return ready(ctx)
	})
	return errors.Join(died, err)
}

func (in *instance) cpuDuring(steps func() error) (time.Duration, error) {
	before, err := cpuTime(in.daemon.PID())
	if err != nil {
		return 0, err
	}
	if err := steps(); err != nil {
		return 0, err
	}
	after, err := cpuTime(in.daemon.PID())
	return after - before, err
}

// peak returns the current process's peak memory, once it is idle.
func (in *instance) peak(ctx context.Context) (memory, error) {
	if err := in.awaitIdle(ctx); err != nil {
		return memory{}, err
	}
	return in.sampler.peak()
}

func (in *instance) requestsSince(t time.Time) ([]cluster.AuditEvent, error) {
	events, err := in.cluster.Audit()
	return slices.DeleteFunc(events, func(e cluster.AuditEvent) bool { return e.User != in.user || e.Time.Before(t) }), err
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
