package node

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestContainerThatStartedOnAPassingValueIsReplaced(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*app, corev1.Pod){
		"a new pod": func(web *app, pod corev1.Pod) {
			web.kubectl("delete", "pod", pod.Name, "--wait=false")
			web.awaitContainer("ready", func(c corev1.ContainerStatus) bool { return c.Ready })
		},
		"a restarted container": (*app).crash,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := newNamespace(t)
			ns.setSecret("db", values{"password": "first"})
			// This node can take longer than the default settle time to start a container.
			web := ns.deploy("web", password("db"), annotation("restamp.io/settle", "10m"))
			first := web.wantCurrent(values{"APP_PASSWORD": "first"})

			ns.setSecret("db", values{"password": "passing"})
			start(web, first)
			web.wantOnePod(values{"APP_PASSWORD": "passing"})
			ns.setSecret("db", values{"password": "first"})
			ns.kubectl("annotate", web.String(), "restamp.io/settle-")
			web.wantCurrent(values{"APP_PASSWORD": "first"})
			web.wantRevisions(2)
		})
	}
}

func (ns *namespace) createImmutableSecret(name string, data values) {
	ns.t.Helper()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: watched()}, StringData: data, Immutable: new(true)}
	_, err := suite.Client.CoreV1().Secrets(ns.name).Create(ns.t.Context(), secret, metav1.CreateOptions{})
	must(ns.t, err)
}

// awaitNoPods also waits for those that are being deleted.
func (a *app) awaitNoPods() {
	a.t.Helper()
	a.eventually(func(ctx context.Context) error {
		list, err := suite.Client.CoreV1().Pods(a.name).List(ctx, a.selectOwn())
		if err == nil && len(list.Items) > 0 {
			return errors.New("a pod is left")
		}
		return err
	})
}

// The kubelet keeps an immutable Secret for as long as any of its pods names it.
func TestRecreatedImmutableSecretIsNotCurrentUntilTheNodeLetsGo(t *testing.T) {
	t.Parallel()
	ns := newNamespace(t)
	ns.createImmutableSecret("db", values{"password": "first"})
	web := ns.deploy("web", password("db"))
	old := values{"APP_PASSWORD": "first"}
	before := web.wantCurrent(old)

	ns.kubectl("delete", "secret", "db")
	ns.createImmutableSecret("db", values{"password": "second"})
	// This outlasts the settle time.
	ns.wantRefusal("wait", web.String(), "--timeout", "8s")
	web.awaitState("stale")
	wantSameContainer(t, before, web.wantOnePod(old))
	web.wantRevisions(1)

	// The new pod is younger than the new Secret, and has the old value all the same.
	ns.kubectl("rollout", "restart", web.String())
	web.wantRolledOut(old)
	ns.wantRefusal("wait", web.String(), "--timeout", "8s")
	ns.wantRefusal("audit", "secret/db")
	web.awaitState("stale")

	ns.kubectl("scale", web.String(), "--replicas=0")
	web.awaitNoPods()
	// Scaling leaves no trace, so restamp has to see for itself that no pod is left.
	_, err := ns.restamp("wait", web.String())
	must(t, err)
	ns.kubectl("scale", web.String(), "--replicas=1")
	web.wantCurrent(values{"APP_PASSWORD": "second"})
	web.wantRevisions(2)
}

func TestAuditPassesNoContainerWithAnOldVariable(t *testing.T) {
	t.Parallel()
	ns := newNamespace(t)
	ns.setSecret("db", values{"password": "leaked"})
	web := ns.deploy("web", password("db"))
	legacy := ns.deploy("legacy", password("db"), notOptedIn)
	leaked, rotated := values{"APP_PASSWORD": "leaked"}, values{"APP_PASSWORD": "rotated"}
	web.wantCurrent(leaked)
	legacy.wantRolledOut(leaked)

	ns.setSecret("db", values{"password": "rotated"})
	ns.wantRefusal("audit", "secret/db")
	web.wantCurrent(rotated)
	legacy.wantOnePod(leaked)
	if out := ns.wantRefusal("audit", "secret/db"); !strings.Contains(out, "legacy") {
		t.Errorf("the audit does not name the workload that has the old value:\n%s", out)
	}

	ns.kubectl("rollout", "restart", legacy.String())
	_, err := ns.restamp("audit", "secret/db", "--wait", "--timeout", patience.String())
	must(t, err)
	// A pod that is being deleted counts too, for as long as its app answers.
	all, err := suite.Client.CoreV1().Pods(ns.name).List(t.Context(), metav1.ListOptions{})
	must(t, err)
	for _, pod := range all.Items {
		// A call to a pod that has just gone gets no refusal, and would hang.
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		has, err := ask(ctx, pod)
		cancel()
		if err == nil && has["APP_PASSWORD"] != "rotated" {
			t.Errorf("the audit has passed, and the app in %s has %v", pod.Name, has)
		}
	}
	legacy.wantRolledOut(rotated)
}
