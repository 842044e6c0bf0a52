package cli

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	reloaderkeys "github.com/restamp/restamp/internal/compat/reloader"
	wavekeys "github.com/restamp/restamp/internal/compat/wave"
	"github.com/restamp/restamp/internal/workload"
)

// A peer is a tool that restamp replaces.
type peer string

const (
	reloader peer = "Reloader"
	wave     peer = "Wave"
)

// waveScheduler does not exist, so that pods which name it stay pending.
const waveScheduler = "wave.pusher.com/invalid"

// peerOf tells by its image whether a workload runs a peer, whichever registry mirrors it. It is empty for none.
func peerOf(o *workload.Object) (peer, corev1.Container) {
	if ptr.Deref(o.Spec.Replicas, 1) == 0 {
		return "", corev1.Container{}
	}
	for _, container := range podOf(o).Containers {
		image, _, _ := strings.Cut(container.Image, "@")
		name, _, _ := strings.Cut(path.Base(image), ":")
		switch owner := path.Base(path.Dir(image)); {
		case name == "reloader" && (owner == "stakater" || strings.Contains(o.Metadata.Name, name)):
			return reloader, container
		case name == "wave" && (owner == "wave-k8s" || owner == "pusher"):
			return wave, container
		}
	}
	return "", corev1.Container{}
}

// replaces reports whether the installation acts on the peer's annotations.
func (i *installation) replaces(p peer) bool {
	return !i.DryRun && (p == reloader && i.Reloader || p == wave && i.Wave)
}

// A leftover is a state that only the peer would undo.
type leftover struct {
	peer          peer
	workload      Name
	harm, command string
}

func leftoversOf(o *workload.Object) []leftover {
	var found []leftover
	add := func(p peer, harm, patch string) {
		found = append(found, leftover{p, nameOf(o), harm, kubectl(nameOf(o), "patch", "--type=merge", "-p", patch)})
	}
	if _, marked := o.Metadata.Annotations[reloaderkeys.PausedAt]; marked && o.Spec.Paused {
		add(reloader, "Reloader has paused it, so it replaces no pod",
			fmt.Sprintf(`{"metadata":{"annotations":{%q:null}},"spec":{"paused":false}}`, reloaderkeys.PausedAt))
	}
	if podOf(o).SchedulerName == waveScheduler && hasKind(workload.Kinds(), o.Kind) {
		original := cmp.Or(o.Metadata.Annotations[wavekeys.SchedulingDisabled], corev1.DefaultSchedulerName)
		add(
			wave,
			"Wave has replaced its scheduler, so its new pods stay pending",
			fmt.Sprintf(
				`{"metadata":{"annotations":{%q:null}},"spec":{"template":{"spec":{"schedulerName":%q}}}}`,
				wavekeys.SchedulingDisabled,
				original,
			),
		)
	}
	return found
}

type runningPeer struct {
	peer
	workload Name
}

func checkPeers(running []runningPeer, installations []*installation, where string) []Check {
	if len(running) == 0 {
		return []Check{ok("neither Reloader nor Wave runs %s", where)}
	}
	var checks []Check
	for _, r := range running {
		name, stop := r.workload.from(""), kubectl(r.workload, "scale", "--replicas=0")
		switch {
		case slices.ContainsFunc(installations, func(i *installation) bool { return i.replaces(r.peer) }):
			checks = append(checks, fault("%s still runs as %s, and restamp acts on its annotations too, "+
				"so workloads roll twice", r.peer, name).mendedBy(stop))
		case slices.ContainsFunc(installations, func(i *installation) bool { return i.DryRun }):
			checks = append(checks, ok("%s runs as %s, which is right during the dry run. Once the RolloutDryRun Events "+
				"match its restarts, stop it, and then set the chart's dryRun to false", r.peer, name))
		default:
			checks = append(checks, warning("%s runs as %s: "+
				"a workload that opts in to both rolls twice", r.peer, name).mendedBy(stop))
		}
	}
	return checks
}

func checkLeftovers(leftovers []leftover, running []runningPeer, where string) []Check {
	if len(leftovers) == 0 {
		return []Check{ok("Reloader and Wave left nothing paused or unschedulable %s", where)}
	}
	var checks []Check
	for _, left := range leftovers {
		check := fault("%s: %s", left.workload.from(""), left.harm)
		if slices.ContainsFunc(running, func(r runningPeer) bool { return r.peer == left.peer }) {
			check = warning("%s; %s may yet undo that", check.Message, left.peer)
		}
		checks = append(checks, check.mendedBy(left.command))
	}
	return checks
}
