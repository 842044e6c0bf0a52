package cluster_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/test/cluster"
)

func TestSimulationSkewsWarmsUpAndReportsReads(t *testing.T) {
	var warm atomic.Bool
	c, err := cluster.Start(t.Context(), cluster.Options{Simulation: cluster.Simulation{
		Skew:         func() time.Duration { return -time.Hour },
		WarmsUp:      func(*corev1.Pod) bool { return !warm.Load() },
		ReportsReads: true,
	}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Stop() })
	getPod := func() *corev1.Pod {
		pod, err := c.Client.CoreV1().Pods("default").Get(t.Context(), "web", metav1.GetOptions{})
		if err != nil {
			t.Fatal(err)
		}
		return pod
	}

	first, err := c.Client.CoreV1().Secrets("default").
		Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "db"}}, metav1.CreateOptions{})
	if err != nil {
		t.Fatal(err)
	}
	kubectl(t, c, "run", "web", "--image=app", "--override-type=strategic",
		`--overrides={"spec":{"containers":[{"name":"web","envFrom":[{"secretRef":{"name":"db"}}]}]}}`)
	kubectl(t, c, "wait", "pod/web", "--for=jsonpath={.status.phase}=Running", "--timeout=1m")
	pod := getPod()
	container := pod.Status.ContainerStatuses[0]
	if container.Ready {
		t.Error("the container is ready while it warms up")
	}
	if started := container.State.Running.StartedAt; !started.Before(&pod.CreationTimestamp) {
		t.Errorf("a clock that is behind has dated the start %v, and the pod is from %v", started, pod.CreationTimestamp)
	}

	kubectl(t, c, "patch", "secret/db", "--patch", `{"stringData":{"password":"second"}}`)
	warm.Store(true)
	kubectl(t, c, "wait", "pod/web", "--for=condition=Ready", "--timeout=1m")
	want := []cluster.Read{{Source: "secret/db", UID: first.UID, ResourceVersion: first.ResourceVersion}}
	if diff := cmp.Diff(want, cluster.ReadsOf(getPod())); diff != "" {
		t.Errorf("reads (-want +got):\n%s", diff)
	}
}
