package inspect

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// A Trouble is something to mend. Its reason is stable, and its message is prose.
type Trouble struct {
	Reason  advice.Topic `json:"reason"`
	Message string       `json:"message"`
	Command Command      `json:"command,omitempty"`
}

// The reasons, besides those that package advice has.
const (
	reasonHeld              advice.Topic = "Held"
	reasonNotOptedIn        advice.Topic = "NotOptedIn"
	reasonOutOfScope        advice.Topic = "OutOfScope"
	reasonOverlap           advice.Topic = "Overlap"
	reasonPeerLeftover      advice.Topic = "PeerLeftover"
	reasonPinMissed         advice.Topic = "PinMissed"
	reasonPodStuck          advice.Topic = "PodStuck"
	reasonRolloutFailed     advice.Topic = "RolloutFailed"
	reasonRolloutHalted     advice.Topic = "RolloutHalted"
	reasonRolloutWaiting    advice.Topic = "RolloutWaiting"
	reasonUnrecorded        advice.Topic = "Unrecorded"
	reasonVolumeNotFollowed advice.Topic = "VolumeNotFollowed"
	reasonVolumeNotMounted  advice.Topic = "VolumeNotMounted"
)

// ReasonPinPending is for a workload whose pins have yet to take effect.
const ReasonPinPending advice.Topic = "PinPending"

// troublesOf gives each notice the same command.
func troublesOf(notices []advice.Notice, command Command) []Trouble {
	var troubles []Trouble
	for _, notice := range notices {
		troubles = append(troubles, Trouble{notice.Topic, notice.String(), command})
	}
	return troubles
}

// invalidSettings is for complaints that an edit of the object mends.
func invalidSettings(object Name, complaints []string) []Trouble {
	return troublesOf(advice.Complaints(complaints), Kubectl(object, "edit"))
}

// setupTroubles are about how the workload is set up, whatever its state.
func setupTroubles(s Standing) []Trouble {
	troubles := invalidSettings(s.Name(), s.View.Complaints)
	if len(s.Claimants) > 1 {
		message := "several installations roll it: " + JoinInstallations(s.Claimants...)
		troubles = append(troubles, Trouble{reasonOverlap, message, runDoctor})
	}
	for _, leftover := range LeftoversOf(s.Object) {
		troubles = append(troubles, Trouble{reasonPeerLeftover, leftover.Harm, leftover.Command})
	}
	return append(troubles, volumeTroubles(s.View, podOf(s.Object))...)
}

// volumeTroubles are about the volumes whose changes roll nothing.
func volumeTroubles(view *workload.View, pod *corev1.PodSpec) []Trouble {
	var troubles []Trouble
	for _, name := range source.Unmounted(pod) {
		message := fmt.Sprintf("no container mounts the volume %s, so a change to it rolls nothing: "+
			"if an injected sidecar does, add its source to %s", name, api.IncludeAnnotation)
		troubles = append(troubles, Trouble{Reason: reasonVolumeNotMounted, Message: message})
	}
	for _, volume := range pod.Volumes {
		class := api.Ref{Namespace: view.Namespace, Kind: api.SecretProviderClass, Name: source.ClassOf(&volume)}
		if volume.CSI == nil || view.Names(class) {
			continue
		}
		message := fmt.Sprintf("restamp does not follow the CSI volume %s (driver %s)", volume.Name, volume.CSI.Driver)
		if class.Name != "" && !view.Kind.RunsJobs() {
			message += ": to follow the SecretProviderClass " + class.Name + ", mount it and set the chart's csi.enabled"
		}
		troubles = append(troubles, Trouble{Reason: reasonVolumeNotFollowed, Message: message})
	}
	return troubles
}

// podOf is empty if the pod template cannot be read, which the view complains of.
func podOf(o *workload.Object) *corev1.PodSpec {
	template, err := o.PodTemplate()
	if err != nil {
		return &corev1.PodSpec{}
	}
	return &template.Spec
}

// distinct keeps the first of equal items. It never returns nil, which JSON would spell null.
func distinct[T comparable](items []T) []T {
	kept := []T{}
	for _, item := range items {
		if !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}
