package doctor

import (
	"slices"

	"github.com/restamp/restamp/internal/inspect"
)

func (s *survey) checkPeers(installations []*inspect.Installation) []inspect.Check {
	if len(s.peers) == 0 {
		return []inspect.Check{inspect.OK.Checkf("neither Reloader nor Wave runs %s", inspect.Within(s.searched))}
	}
	var checks []inspect.Check
	for _, running := range s.peers {
		checks = append(checks, checkPeer(running, installations))
	}
	return checks
}

func checkPeer(running inspect.RunningPeer, installations []*inspect.Installation) inspect.Check {
	inDryRun := func(i *inspect.Installation) bool { return i.DryRun }
	replacesIt := func(i *inspect.Installation) bool {
		readsItsAnnotations := running.Peer == inspect.Reloader && i.Reloader || running.Peer == inspect.Wave && i.Wave
		return readsItsAnnotations && !i.DryRun
	}
	name := running.Workload.Qualified()
	stop := inspect.Kubectl(running.Workload, "scale", "--replicas=0")
	switch {
	case slices.ContainsFunc(installations, replacesIt):
		const message = "%s still runs as %s, and restamp acts on its annotations too, so workloads roll twice"
		return inspect.Fault.Checkf(message, running.Peer, name).MendedBy(stop)
	case slices.ContainsFunc(installations, inDryRun):
		const message = "%s runs as %s, which is right during the dry run. " +
			"Once the RolloutDryRun Events match its restarts, stop it, and then set the chart's dryRun to false"
		return inspect.OK.Checkf(message, running.Peer, name)
	default:
		const message = "%s runs as %s: a workload that opts in to both rolls twice"
		return inspect.Warning.Checkf(message, running.Peer, name).MendedBy(stop)
	}
}

func (s *survey) checkLeftovers() []inspect.Check {
	if len(s.leftovers) == 0 {
		const message = "Reloader and Wave left nothing paused or unschedulable %s"
		return []inspect.Check{inspect.OK.Checkf(message, inspect.Within(s.namespace))}
	}
	var checks []inspect.Check
	for _, leftover := range s.leftovers {
		check := inspect.Fault.Checkf("%s: %s", leftover.Workload.Qualified(), leftover.Harm)
		if slices.ContainsFunc(s.peers, func(running inspect.RunningPeer) bool { return running.Peer == leftover.Peer }) {
			check = inspect.Warning.Checkf("%s; %s may yet undo that", check.Message, leftover.Peer)
		}
		checks = append(checks, check.MendedBy(leftover.Command))
	}
	return checks
}
