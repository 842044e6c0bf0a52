package cluster_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/restamp/restamp/test/cluster"
)

func TestCluster(t *testing.T) {
	c, err := cluster.Start(t.Context(), cluster.Options{Log: t.Output()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Stop(); err != nil {
			t.Error(err)
		}
		if _, err := os.Stat(c.Dir); !os.IsNotExist(err) {
			t.Errorf("after Stop, %s: %v, want it gone", c.Dir, err)
		}
	})

	// Only now, since getting the tools needs the real home.
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("KUBECONFIG", filepath.Join(home, "missing"))

	t.Run("every kind of workload runs and rolls", func(t *testing.T) {
		kubectl(t, c, "apply", "-f", "testdata/workloads.yaml")
		for _, workload := range []string{"deployment/web", "statefulset/db", "daemonset/agent"} {
			kubectl(t, c, "rollout", "status", workload, "--timeout=1m")
			kubectl(t, c, "rollout", "restart", workload)
			kubectl(t, c, "rollout", "status", workload, "--timeout=1m")
		}
		kubectl(t, c, "wait", "job/migrate", "--for=condition=Complete", "--timeout=1m")

		addresses := kubectl(t, c, "get", "nodes,pods", "-o", "jsonpath={..addresses}{..podIP}{..hostIP}")
		if addresses != "" {
			t.Errorf("there are addresses to dial: %s", addresses)
		}
	})

	t.Run("a pod outlives an earlier one of its name", func(t *testing.T) { testReusedName(t, c) })

	t.Run("requests succeed beside hundreds of watches", func(t *testing.T) { testManyStreams(t, c) })

	t.Run("the audit log holds what service accounts ask", func(t *testing.T) { testAudit(t, c) })

	t.Run("clients leave the user's home alone", func(t *testing.T) {
		if out, err := c.Helm(t.Context(), "list").CombinedOutput(); err != nil {
			t.Fatalf("helm list: %v\n%s", err, out)
		}
		if written, err := os.ReadDir(home); err != nil || len(written) > 0 {
			t.Errorf("the home folder holds %v (%v), want nothing", written, err)
		}
	})
}

// testManyStreams uses one client as parallel tests do. After a reply of just under 4 KiB, the API
// server frees the HTTP/2 stream late, and on a full connection it then resets the next request.
func testManyStreams(t *testing.T, c *cluster.Cluster) {
	const replySize = 4092
	ctx, configMaps := t.Context(), c.Client.CoreV1().ConfigMaps("default")
	get := func(name string) ([]byte, error) {
		return c.Client.CoreV1().RESTClient().Get().Namespace("default").Resource("configmaps").Name(name).DoRaw(ctx)
	}
	create := func(name string, size int) int {
		object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"key": strings.Repeat("x", size)}}
		if _, err := configMaps.Create(ctx, object, metav1.CreateOptions{}); err != nil {
			t.Fatal(err)
		}
		reply, err := get(name)
		if err != nil {
			t.Fatal(err)
		}
		return len(reply)
	}
	overhead := create("trial", 1000) - 1000
	create("sized", replySize-overhead)

	for range 290 {
		watch, err := configMaps.Watch(ctx, metav1.ListOptions{LabelSelector: "none"})
		if err != nil {
			t.Fatal(err)
		}
		defer watch.Stop()
	}
	var clients sync.WaitGroup
	for range 24 {
		clients.Go(func() {
			for range 200 {
				if _, err := get("sized"); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	clients.Wait()
}

// testReusedName replaces a pod as quickly as a StatefulSet does. What the node
// still had to do for one pod must neither delete nor start the next.
func testReusedName(t *testing.T, c *cluster.Cluster) {
	ctx, pods := t.Context(), c.Client.CoreV1().Pods("default")
	create := func(name string, spec corev1.PodSpec) {
		spec.Containers = []corev1.Container{{Name: "app", Image: "app"}}
		if _, err := pods.Create(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, metav1.CreateOptions{}); err != nil {
			t.Error(err)
		}
	}
	var names []string
	var replaced sync.WaitGroup
	for i := range 30 {
		name := fmt.Sprint("reused-", i)
		names = append(names, name)
		replaced.Go(func() {
			create(name, corev1.PodSpec{NodeName: "kwok"})
			if err := pods.Delete(ctx, name, *metav1.NewDeleteOptions(0)); err != nil {
				t.Error(err)
			}
			create(name, corev1.PodSpec{SchedulingGates: []corev1.PodSchedulingGate{{Name: "example.com/gate"}}})
		})
	}
	replaced.Wait()

	// The node works in order, so it is done with those once this one has come and gone.
	create("last", corev1.PodSpec{NodeName: "kwok"})
	kubectl(t, c, "wait", "pod/last", "--for=condition=Ready", "--timeout=1m")
	kubectl(t, c, "delete", "pod/last", "--timeout=1m")
	for _, name := range names {
		if pod, err := pods.Get(ctx, name, metav1.GetOptions{}); err != nil {
			t.Error(err)
		} else if pod.Status.Phase != corev1.PodPending {
			t.Errorf("%s is %s, though it has no node", name, pod.Status.Phase)
		}
	}
}

func testAudit(t *testing.T, c *cluster.Cluster) {
	ctx := t.Context()
	kubectl(t, c, "create", "serviceaccount", "reader")
	kubectl(t, c, "create", "serviceaccount", "ignored", "--namespace=kube-system")
	kubectl(t, c, "create", "role", "reader", "--verb=watch", "--resource=configmaps")
	kubectl(t, c, "create", "rolebinding", "reader", "--role=reader", "--serviceaccount=default:reader")
	eventually(t, "the role to apply", func() bool {
		return c.Kubectl(ctx, "auth", "can-i", "watch", "configmaps", "--as=system:serviceaccount:default:reader").Run() == nil
	})

	for _, client := range []kubernetes.Interface{clientFor(t, c, "kube-system", "ignored"), clientFor(t, c, "default", "reader")} {
		if _, err := client.CoreV1().Secrets("default").Get(ctx, "db", metav1.GetOptions{}); err == nil {
			t.Fatal("a service account without the right read a Secret")
		}
	}
	watch, err := clientFor(t, c, "default", "reader").CoreV1().ConfigMaps("default").Watch(ctx, metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer watch.Stop()

	const user = "system:serviceaccount:default:reader"
	want := []cluster.AuditEvent{{
		User: user, Verb: "get", Resource: "secrets", Namespace: "default", Name: "db", UserAgent: "audited",
		URI: "/api/v1/namespaces/default/secrets/db", Stage: "ResponseComplete", Code: http.StatusForbidden,
	}, {
		User: user, Verb: "watch", Resource: "configmaps", Namespace: "default", UserAgent: "audited",
		URI: "/api/v1/namespaces/default/configmaps?watch=true", Stage: "ResponseStarted", Code: http.StatusOK,
	}}
	var got []cluster.AuditEvent
	eventually(t, "both requests to be logged", func() bool {
		if got, err = c.Audit(); err != nil {
			t.Fatal(err)
		}
		return len(got) >= len(want)
	})
	byVerb := cmpopts.SortSlices(func(a, b cluster.AuditEvent) bool { return a.Verb < b.Verb })
	if diff := cmp.Diff(want, got, byVerb, cmpopts.IgnoreFields(cluster.AuditEvent{}, "Time")); diff != "" {
		t.Errorf("audit log (-want +got):\n%s", diff)
	}
}

func TestStartNamesTheComponentThatFailed(t *testing.T) {
	opts := cluster.Options{Dir: t.TempDir(), Bare: true, APIServerArgs: []string{"--no-such-flag"}}
	_, err := cluster.Start(t.Context(), opts)
	if err == nil || !strings.Contains(err.Error(), "kube-apiserver") || !strings.Contains(err.Error(), "unknown flag: --no-such-flag") {
		t.Errorf("got %v, want the API server's complaint", err)
	}
	if _, err := os.Stat(filepath.Join(opts.Dir, "kube-apiserver.log")); err != nil {
		t.Errorf("the caller's folder lost its logs: %v", err)
	}
}

func kubectl(t *testing.T, c *cluster.Cluster, args ...string) string {
	t.Helper()
	out, err := c.Kubectl(t.Context(), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("kubectl %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

func clientFor(t *testing.T, c *cluster.Cluster, namespace, serviceAccount string) kubernetes.Interface {
	t.Helper()
	path, err := c.KubeconfigFor(t.Context(), namespace, serviceAccount)
	if err != nil {
		t.Fatal(err)
	}
	config, err := clientcmd.BuildConfigFromFlags("", path)
	if err != nil {
		t.Fatal(err)
	}
	config.UserAgent = "audited"
	return kubernetes.NewForConfigOrDie(config)
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, time.Minute, true,
		func(context.Context) (bool, error) { return done(), nil })
	if err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}
