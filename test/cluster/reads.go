package cluster

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ReadsCondition has a pod's reads as JSON in its message. It comes in the
// write that starts the containers, so whoever sees the one also sees the other.
const ReadsCondition corev1.PodConditionType = "simulation.example.com/reads"

// A Read is the version of a source that a container started with. No real kubelet tells that.
type Read struct {
	// Source is spelled as "secret/db".
	Source          string
	UID             types.UID
	ResourceVersion string
}

func conditionOf(reads []Read) corev1.PodCondition {
	text, _ := json.Marshal(reads) // Strings cannot fail.
	return corev1.PodCondition{Type: ReadsCondition, Status: corev1.ConditionTrue, Message: string(text)}
}

// ReadsOf has an item for each place in which a container of the pod names a source that existed.
// It is empty until they have started, and without [Simulation.ReportsReads].
func ReadsOf(pod *corev1.Pod) (reads []Read) {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == ReadsCondition {
			_ = json.Unmarshal([]byte(condition.Message), &reads) // The node has written it.
		}
	}
	return reads
}
