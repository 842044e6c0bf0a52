package pods

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/restamp/restamp/internal/api"
)

func TestWhichPodsMakeANodeHoldASource(t *testing.T) {
	withoutVariables := func(pod *corev1.Pod) { pod.Spec.Containers[0].EnvFrom = nil }
	unmounted := func(pod *corev1.Pod) { pod.Spec.Containers[0].VolumeMounts = nil }
	pulling := func(pod *corev1.Pod) { pod.Spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: db.Name}} }
	tests := map[string]struct {
		pod  *corev1.Pod
		want bool
	}{
		"variables":                   {newPod(), true},
		"an init container's":         {newPod(withoutVariables, initContainer("", ran(1001, 1002))), true},
		"a volume that nobody mounts": {newPod(mounting(""), unmounted), true},
		"an image pull secret":        {newPod(withoutVariables, pulling), true},
		"a terminating pod":           {newPod(terminating), true},
		"a pod that has finished":     {newPod(inPhase(corev1.PodSucceeded)), false},
		"a pod that has no node":      {newPod(on("")), false},
		"a pod that does not name it": {newPod(withoutVariables), false},
		"a pod of another namespace":  {newPod(func(pod *corev1.Pod) { pod.Namespace = "other" }), false},
	}
	for name, test := range tests {
		holders := Holders{db: nil}
		holders.Add(test.pod)
		if got := holders.Nodes(db); len(got) > 0 != test.want {
			t.Errorf("%s: held on %v, want that: %t", name, got, test.want)
		}
	}
}

func TestHoldersGoByEachNodesOldestPod(t *testing.T) {
	holders := Holders{db: nil}
	holders.Add(newPod(on("c"), createdAt(3000), app(running(3000))))
	holders.Add(newPod(on("b"), createdAt(3000), app(running(3000))))
	holders.Add(newPod(on("b"), createdAt(1000), app(running(1000))))
	holders.Add(newPod(on("a"), createdAt(1000), app(running(1000))))
	holders.Add(newPod(on("a"), createdAt(3000), app(running(3000))))
	// One that was waiting for the source has had no earlier content.
	holders.Add(newPod(on("c"), createdAt(1000), app(running(2000))))
	holders.Add(newPod(on("c"), createdAt(1000)))
	if got, want := holders.Nodes(db), []string{"a", "b", "c"}; !slices.Equal(got, want) {
		t.Errorf("held on %v, want %v", got, want)
	}
	if got, want := holders.NodesBefore(db, at(2000).Time), []string{"a", "b"}; !slices.Equal(got, want) {
		t.Errorf("held from before on %v, want %v", got, want)
	}
}

func TestHoldersKeepOnlyTheSourcesAskedFor(t *testing.T) {
	holders := Holders{{Namespace: db.Namespace, Kind: api.ConfigMap, Name: db.Name}: nil}
	holders.Add(newPod())
	for ref, nodes := range holders {
		if len(nodes) > 0 {
			t.Errorf("%s is held on %v", ref, nodes)
		}
	}
}
