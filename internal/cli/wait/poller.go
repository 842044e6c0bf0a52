package wait

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/inspect"
)

// maxValidity is the longest that a poll goes by an earlier look at a workload which has not changed.
const maxValidity = 30 * time.Second

// A poller follows a selection of workloads. Each poll lists them, but reads the sources
// only of those that have changed, and of the others at growing intervals.
type poller struct {
	reader    *cluster.Reader
	selection cluster.Selection

	// latest are the workloads as of the last poll that was finished.
	latest []inspect.Description
	// looks also has the workloads that keep those of the selection waiting.
	looks map[inspect.Name]*look
}

// A look is the last description of one workload.
type look struct {
	description inspect.Description
	comparison  cluster.Comparison

	// written is when the look first found a source newer than the record, at these versions.
	written  time.Time
	versions []api.Version

	resourceVersion string
	at              time.Time
	validity        time.Duration
}

// poll reads the workloads before their sources, so that it sees every write that came before it.
// With afresh, it goes by no earlier look.
func (p *poller) poll(ctx context.Context, afresh bool) error {
	p.reader.Refresh()
	found, err := p.reader.FindSome(ctx, p.selection)
	if err != nil {
		return err
	}
	if afresh {
		for _, l := range p.looks {
			l.resourceVersion = ""
		}
	}

	var group errgroup.Group
	group.SetLimit(cluster.Concurrency)
	for _, s := range found {
		if ctx.Err() != nil {
			break
		}
		l := p.lookAt(s.Name())
		group.Go(func() error { return p.update(ctx, l, s) })
	}
	if err := errors.Join(group.Wait(), ctx.Err()); err != nil {
		return err
	}

	p.latest = nil
	for _, s := range found {
		p.latest = append(p.latest, p.lookAt(s.Name()).description)
	}
	return nil
}

func (p *poller) lookAt(name inspect.Name) *look {
	if p.looks[name] == nil {
		p.looks[name] = &look{}
	}
	return p.looks[name]
}

// update describes the workload anew, unless the look is still valid.
func (p *poller) update(ctx context.Context, l *look, s inspect.Standing) error {
	switch {
	case l.resourceVersion != s.View.ResourceVersion:
		l.validity = pollInterval
	case p.reader.Now.Sub(l.at) < l.validity:
		return nil
	default:
		l.validity = min(2*l.validity, maxValidity)
	}
	l.resourceVersion = s.View.ResourceVersion
	l.at = p.reader.Now
	l.description = p.reader.Describe(ctx, s)
	if l.description.SourceWritten && !slices.Equal(l.versions, l.description.Versions) {
		l.written = p.reader.Now
		l.versions = l.description.Versions
	}
	if l.description.State == inspect.Rolling {
		// The wait goes on, whatever the webhook would say.
		return nil
	}

	confirmed, err := p.reader.Confirm(ctx, s, l.description, &l.comparison)
	if err != nil {
		return fmt.Errorf("%s: %w", s.Name().From(p.selection.Namespace), err)
	}
	l.description = confirmed
	return nil
}

// sawWriteJustNow reports whether the watcher may have had no time to act on some write. Content that has changed
// back looks current to the webhook, and only the watcher knows that a container may have started in between.
func (p *poller) sawWriteJustNow() bool {
	return slices.ContainsFunc(p.latest, func(d inspect.Description) bool {
		return p.reader.Now.Sub(p.lookAt(d.Name).written) < pollInterval
	})
}

// describeOther describes a workload that keeps one of the selection waiting.
func (p *poller) describeOther(ctx context.Context, name inspect.Name) (inspect.Description, error) {
	kind, err := p.reader.KindNamed(ctx, name.Kind)
	if err != nil {
		return inspect.Description{}, err
	}
	s, err := p.reader.Get(ctx, cluster.WorkloadTarget(kind, name.Namespace, name.Name))
	if err != nil {
		return inspect.Description{}, err
	}
	l := p.lookAt(name)
	_ = p.update(ctx, l, s) // If the webhook cannot confirm its state, its record counts.
	return l.description, nil
}
