package node

import (
	"context"
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/restamp/restamp/test/process"
)

func replicas(t *testing.T) []corev1.Pod {
	t.Helper()
	pods, err := suite.Client.CoreV1().Pods(ownNamespace).List(t.Context(), metav1.ListOptions{})
	must(t, err)
	return pods.Items
}

func (ns *namespace) awaitReplicas(want int) {
	ns.t.Helper()
	ns.eventually(func(context.Context) error {
		if got := len(replicas(ns.t)); got != want {
			return fmt.Errorf("restamp has %d pods, want %d", got, want)
		}
		return nil
	})
}

// saturating keeps every core at work, with a request that takes most of the node, and then serves as an app.
// For the first 45 seconds restamp gets no CPU at all, which is the worst that such a node can do to it.
// A probe with Kubernetes' defaults ends a container after 30.
func saturating(d *appsv1.Deployment) {
	const script = `
for _ in $$(seq 16); do timeout 75 sh -c "while :; do :; done" & done
kill -STOP $$(pidof restamp) || exit
sleep 45
kill -CONT $$(pidof restamp)
wait
`
	d.Spec.Template.Spec.HostPID = true
	app := container(d)
	app.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1600m")}
	app.Args[len(app.Args)-1] = script + app.Args[len(app.Args)-1]
}

func TestRestampOutlastsASaturatedNode(t *testing.T) {
	ns := newNamespace(t)
	ns.setSecret("db", values{"password": "first"})
	web := ns.deploy("web", password("db"))
	web.wantCurrent(values{"APP_PASSWORD": "first"})

	load := ns.deploy("load", saturating)
	load.awaitContainer("running", func(c corev1.ContainerStatus) bool { return c.State.Running != nil })
	ns.setSecret("db", values{"password": "second"})
	load.wantCurrent(values{})
	web.wantCurrent(values{"APP_PASSWORD": "second"})

	for _, pod := range replicas(t) {
		if n := pod.Status.ContainerStatuses[0].RestartCount; n > 0 {
			t.Errorf("the kubelet has restarted %s %d times", pod.Name, n)
		}
	}
}

func TestUpgradeFromTheLastReleaseRestartsNoWorkload(t *testing.T) {
	ns := newNamespace(t)
	must(t, process.Run(suite.Helm(t.Context(), "uninstall", "restamp", "--namespace", ownNamespace)))
	ns.awaitReplicas(0)
	must(t, install(t.Context(), suite.last))
	ns.setSecret("db", values{"password": "first"})
	ns.setConfigMap("flags", values{"colour": "red"})
	web := ns.deploy("web", password("db"), volume("flags", ""), annotation("restamp.io/pin", "true"))
	has := values{"APP_PASSWORD": "first", "/config/flags/colour": "red"}
	before := web.wantCurrent(has)

	// Each of these writes drops the hash, and so restarts the pod unless a replica of either version puts that back.
	writing, stop := context.WithCancel(t.Context())
	var writer wait.Group
	defer writer.Wait()
	defer stop()
	writer.Start(func() {
		wait.UntilWithContext(writing, func(context.Context) {
			if _, err := suite.Client.AppsV1().Deployments(ns.name).Update(t.Context(), web.manifest, metav1.UpdateOptions{}); err != nil {
				t.Errorf("a write was rejected: %v", err)
			}
		}, time.Second)
	})
	must(t, install(t.Context(), suite.checkout))
	ns.awaitReplicas(2)
	stop()
	writer.Wait()
	wantSameContainer(t, before, web.wantCurrent(has))
	web.wantRevisions(1)

	ns.setSecret("db", values{"password": "second"})
	has["APP_PASSWORD"] = "second"
	web.wantCurrent(has)
}
