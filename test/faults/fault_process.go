package faults

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/restamp/restamp/test/release"
)

// kill takes both replicas in the first round, then the leader, then the other.
func kill(ctx context.Context, e *episode) error {
	defer e.unattended()()
	leader, err := awaitLeader(ctx, e.replicas...)
	if err != nil {
		return err
	}
	return e.during(ctx, func() error {
		e.replicas = slices.DeleteFunc(e.replicas, func(replica *release.Replica) bool {
			killed := []bool{true, replica == leader, replica != leader}[e.round%3]
			if killed {
				replica.Kill()
			}
			return killed
		})
		return nil
	}, func() error { return e.replenish(ctx) })
}

// freeze stops the leader while its patches are on their way. They arrive once
// another leader has rolled the same workloads twice, and then it wakes up, still believing that it leads.
func freeze(ctx context.Context, e *episode) error {
	defer e.unattended()()
	leader, err := awaitLeader(ctx, e.replicas...)
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(e.replicas), func(replica *release.Replica) bool { return replica == leader })

	deliver := e.saboteur.parkPatches()
	defer deliver()
	wait := e.bothWaves(ctx, e.apps)
	if err := e.saboteur.awaitHits(ctx, plainApps/2); err != nil {
		return errors.Join(err, wait())
	}
	thaw := leader.Freeze()
	defer thaw()
	e.saboteur.stop()

	_, err = awaitLeader(ctx, others...)
	if err := errors.Join(err, wait(), e.rest(ctx)); err != nil {
		return err
	}
	if err := errors.Join(e.wave(ctx, e.apps, []action{change})(), e.rest(ctx)); err != nil {
		return err
	}
	wait = e.wave(ctx, e.apps, []action{change})
	deliver()
	thaw()
	return wait()
}

func restartAPIServer(ctx context.Context, e *episode) error {
	defer e.unattended()()
	wait := e.bothWaves(ctx, e.apps)
	time.Sleep(e.within(waveTime))
	e.apiServerDown.Store(true)
	defer e.apiServerDown.Store(false)
	return errors.Join(e.cluster.CrashAPIServer()(ctx), wait())
}
