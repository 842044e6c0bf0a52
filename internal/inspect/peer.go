package inspect

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/restamp/restamp/internal/compat/reloader"
	"github.com/restamp/restamp/internal/compat/wave"
	"github.com/restamp/restamp/internal/workload"
)

// A Peer is a tool that restamp replaces.
type Peer string

// The peers.
const (
	Reloader Peer = "Reloader"
	Wave     Peer = "Wave"
)

// A RunningPeer is a workload that runs a peer.
type RunningPeer struct {
	Peer      Peer
	Workload  Name
	Container corev1.Container
}

// PeerIn tells by its image whether a workload runs a peer, whichever registry mirrors it.
func PeerIn(o *workload.Object) (RunningPeer, bool) {
	if ptr.Deref(o.Spec.Replicas, 1) == 0 {
		return RunningPeer{}, false
	}
	for _, container := range podOf(o).Containers {
		image, _, _ := strings.Cut(container.Image, "@")
		name, _, _ := strings.Cut(path.Base(image), ":")
		owner := path.Base(path.Dir(image))
		switch {
		case name == "reloader-enterprise",
			name == "reloader" && (owner == "stakater" || strings.Contains(o.Metadata.Name, name)):
			return RunningPeer{Reloader, NameOf(o), container}, true
		case name == "wave" && (owner == "wave-k8s" || owner == "pusher"):
			return RunningPeer{Wave, NameOf(o), container}, true
		}
	}
	return RunningPeer{}, false
}

// A Leftover is a change to a workload that only the peer which made it would undo.
type Leftover struct {
	Peer     Peer
	Workload Name
	Harm     string
	Command  Command
}

// waveScheduler does not exist, so that pods which name it stay pending.
const waveScheduler = "wave.pusher.com/invalid"

// LeftoversOf finds a workload's leftovers.
func LeftoversOf(o *workload.Object) []Leftover {
	var leftovers []Leftover
	add := func(peer Peer, harm, annotation, spec string) {
		patch := fmt.Sprintf(`{"metadata":{"annotations":{%q:null}},"spec":%s}`, annotation, spec)
		command := Kubectl(NameOf(o), "patch", "--type=merge", "-p", patch)
		leftovers = append(leftovers, Leftover{peer, NameOf(o), harm, command})
	}
	if o.Has(reloader.PausedAt) && o.Spec.Paused {
		add(Reloader, "Reloader has paused it, so it replaces no pod", reloader.PausedAt, `{"paused":false}`)
	}
	if o.Kind.BuiltIn() && podOf(o).SchedulerName == waveScheduler {
		original := cmp.Or(o.Metadata.Annotations[wave.SchedulingDisabled], corev1.DefaultSchedulerName)
		spec := fmt.Sprintf(`{"template":{"spec":{"schedulerName":%q}}}`, original)
		add(Wave, "Wave has replaced its scheduler, so its new pods stay pending", wave.SchedulingDisabled, spec)
	}
	return leftovers
}
