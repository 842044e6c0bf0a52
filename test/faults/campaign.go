// Package faults breaks restamp and its surroundings on the local cluster while
// config keeps changing, and counts what that costs.
//
// The count does not go by restamp's word. A ledger follows etcd itself, where
// every write to a source or a workload has its place in one order.
package faults

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/restamp/restamp/test/release"
)

// Options configure a campaign.
type Options struct {
	// Faults names those to inject. Empty is all.
	Faults []string
	// Rounds is how often each is injected.
	Rounds int
	// Seed draws the order of faults and the writes. It cannot repeat their timing.
	Seed uint64
	// Dir receives the clusters' files, restamp's logs among them.
	Dir        string
	Table, Log io.Writer
}

// A fault is one kind of trouble.
type fault struct {
	name string
	// excuses are the extra rollouts that the manual allows under it.
	excuses []excuse
	// inject causes it, lets writes flow, and ends it.
	inject func(context.Context, *episode) error
}

func catalogue() []fault {
	unwatched := []excuse{unwatchedWrite}
	unread := []excuse{unwatchedWrite, missedAdmission}
	unreachable := []excuse{droppedHash, missedAdmission}
	away := []excuse{unwatchedWrite, droppedHash, missedAdmission}
	return []fault{
		{"kill", away, kill},
		{"freeze", away, freeze},
		{"api-server-restart", away, restartAPIServer},
		{"drop", unread, drop},
		{"delay", unread, delay},
		{"409", nil, conflict},
		{"410", unwatched, expire},
		{"429", unread, throttle},
		{"500", unread, internalError},
		{"lost-reply", nil, loseReply},
		{"key-deleted", nil, deleteKey},
		{"key-replaced", []excuse{lostKey}, replaceKey},
		{"expired-certificate", unreachable, expireCertificate},
		{"rights-revoked", unread, revokeRights},
		{"sidecar", nil, injectSidecar},
		{"operator", nil, rewrite},
		{"operator-without-webhook", unreachable, rewriteWithoutWebhook},
		{"restore", away, restore},
	}
}

// Names lists the faults.
func Names() []string {
	var names []string
	for _, f := range catalogue() {
		names = append(names, f.name)
	}
	return names
}

// A campaign outlives its site, which a restore replaces.
type campaign struct {
	Options
	*site
	binary   string
	rand     *rand.Rand
	nodeSkew atomic.Int64
	// apps get the everyday actions, and racers the racing ones.
	apps, racers []*app
	// unexcused are extra rollouts. They fail the campaign only at its end, since they leave the cluster in order.
	unexcused []error
}

func (c *campaign) allApps() []*app { return slices.Concat(c.apps, c.racers) }

// Run injects the faults and writes the table. It fails on a missed rollout, one out of order, a rejected write,
// a workload that is current with a stale pod, a ready pod that is evicted outside a rollout, or
// an extra rollout that the manual does not name.
func Run(ctx context.Context, opts Options) (err error) {
	for _, name := range opts.Faults {
		if !slices.Contains(Names(), name) {
			return fmt.Errorf("%q is none of the faults %s", name, strings.Join(Names(), ", "))
		}
	}
	if opts.Rounds < 1 {
		return errors.New("a campaign takes at least one round")
	}
	faults := slices.DeleteFunc(catalogue(), func(f fault) bool { return len(opts.Faults) > 0 && !slices.Contains(opts.Faults, f.name) })

	c := &campaign{Options: opts, rand: rand.New(rand.NewPCG(opts.Seed, 0)), apps: newApps(), racers: newRacers()} //nolint:gosec // It must follow from the seed.
	if c.binary, err = release.Build(ctx, false); err != nil {
		return err
	}
	if err := c.openSite(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.close()) }()
	if err := c.populate(ctx); err != nil {
		return err
	}

	results := report{}
	defer results.write(opts.Table)
	for round := range opts.Rounds {
		c.rand.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		for _, f := range faults {
			began := time.Now()
			counted, err := c.play(ctx, f, round)
			results.add(f.name, counted)
			fmt.Fprintf(opts.Log, "round %d: %s, %s (%.0fs)\n", round+1, f.name, counted, time.Since(began).Seconds())
			if err != nil {
				return errors.Join(append(c.unexcused, fmt.Errorf("%s: %w", f.name, err))...)
			}
		}
	}
	if err := errors.Join(c.unexcused...); err != nil {
		return err
	}
	total := results.total()
	if total.pinned == 0 {
		return errors.New("no pod was pinned, so pinning went untested")
	}
	if total.staleAsked == 0 {
		return errors.New("restamp status was never asked while a pod was stale, so it went untested")
	}
	// Few apps have these, so a few faults may deal them no change.
	if len(opts.Faults) == 0 && min(total.evictions, total.earlyEvictions, total.jobs, total.followed) == 0 {
		return errors.New("eviction, Jobs or order went untested")
	}
	return nil
}

func (c *campaign) populate(ctx context.Context) error {
	if err := c.install(ctx); err != nil {
		return err
	}
	for _, a := range c.allApps() {
		if err := a.create(ctx, c.site); err != nil {
			return err
		}
	}
	return c.awaitRest(ctx, (*ledger).unsettled)
}
