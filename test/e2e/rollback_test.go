package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// A chat collects the notifications of a release.
type chat struct {
	mu     sync.Mutex
	posted strings.Builder
	// flag points a release at it.
	flag string
}

func newChat(t *testing.T) *chat {
	t.Helper()
	c := &chat{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		_, _ = io.Copy(&c.posted, r.Body)
	}))
	t.Cleanup(server.Close)
	urlFile := filepath.Join(t.TempDir(), "url")
	must(t, os.WriteFile(urlFile, []byte(server.URL), 0o600))
	c.flag = "--notify-url-file=" + urlFile
	return c
}

// await returns all that was posted, once that has the text.
func (c *chat) await(t *testing.T, text string) (posted string) {
	t.Helper()
	eventually(t, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if posted = c.posted.String(); !strings.Contains(posted, text) {
			return fmt.Errorf("no notification has %q: %s", text, posted)
		}
		return nil
	})
	return posted
}

// wantOneFailure counts once a later notification has arrived, so that no earlier one is still on its way.
func (c *chat) wantOneFailure(ns *namespace) {
	ns.t.Helper()
	last := ns.configMap("last").save()
	ns.deployment("last", envFrom(last)).create().wantRolledBy(last)
	if posted := c.await(ns.t, last.ref()); strings.Count(posted, `"event":"failed"`) != 1 {
		ns.t.Errorf("want one notification of the failure: %s", posted)
	}
}

func rollsBack() option {
	return func(m *manifest) { m.apply(pinned(), annotation(onFailureKey, "rollback")) }
}

func TestFailedRolloutIsRolledBackOnce(t *testing.T) {
	chat := newChat(t)
	ns := newPinningNamespace(t, "extraArgs: ["+chat.flag+"]")
	gate, flags, token := ns.gate(), ns.oneAtATime("flags").save(), ns.secret("token").save()
	web := gate.workload(deployment, "web", envFrom(flags), envFrom(token), replicas(2), rollsBack())
	api := ns.deployment("api", envFrom(flags), annotation(holdKey, "true")).create()
	gate.shutBehind(web)
	good := web.podsWith(web.live().hash())

	// The second value comes before the first has failed, and is no better.
	for i, value := range []string{"bad", "worse"} {
		flags.with(mainKey, value).save()
		ns.wantNewTemplates(rollouts{web: i + 1})
	}
	web.passDeadline()
	chat.await(t, `"rollsBack":true`)
	web.wantOneEvent(corev1.EventTypeWarning, "RolledBack", "the rollout failed", flags.ref())
	ns.private.handOver()
	ns.wantNewTemplates(rollouts{web: 3})
	for _, pod := range web.livePods() {
		if wantValue(t, pod, "first", flags); good[pod.Name] != pod.UID {
			t.Errorf("the pod %s has replaced a good one", pod.Name)
		}
	}
	web.wantOneEvent(corev1.EventTypeWarning, "RolledBack")
	chat.wantOneFailure(ns)

	// The halt outlasts the rollback, and a later rollout that keeps the earlier content.
	gate.open()
	api.edit(noAnnotation(holdKey))
	api.wantWaiting("halted")
	web.wantRolledBy(token)
	web.wantOneEvent(corev1.EventTypeNormal, "RolloutCompleted", "for "+token.ref()+" is complete")
	ns.awaitDecisions(defaultSettle)
	api.wantWaiting("halted")
	ns.wantRolledBy(flags, web, api)
	ns.administrator().awaitState(web, "current")
}

func TestRolloutThatFailsWhileNobodyLeadsIsRolledBack(t *testing.T) {
	t.Parallel()
	for _, kind := range []workloadKind{statefulSet, daemonSet} {
		t.Run(string(kind), func(t *testing.T) {
			chat := newChat(t)
			ns := newPinningNamespace(t, "extraArgs: ["+chat.flag+"]")
			gate, flags := ns.gate(), ns.configMap("flags").save()
			web := gate.workload(kind, "web", envFrom(flags), rollsBack())
			gate.shutBehind(web)
			flags.change()
			gate.awaitStuck(web)
			gate.open()
			ns.private.whileDown(web.expireDeadline)

			ns.wantNewTemplates(rollouts{web: 2})
			wantValue(t, web.livePods()[0], "first", flags)
			chat.await(t, `"rollsBack":true`)
			ns.private.restart()
			ns.wantNewTemplates(rollouts{web: 2})
			web.wantOneEvent(corev1.EventTypeWarning, "RolledBack", "the rollout failed")
			chat.wantOneFailure(ns)
		})
	}
}

func TestReleaseIsNeverRolledBack(t *testing.T) {
	ns := newPinningNamespace(t)
	gate, flags := ns.gate(), ns.configMap("flags").save()
	web := gate.workload(deployment, "web", envFrom(flags), rollsBack())
	gate.shutBehind(web)
	flags.change()
	gate.awaitStuck(web)
	web.edit(image("2"))
	web.passDeadline()
	ns.wantNewTemplates(rollouts{web: 2})
}

func TestHistoryAndDiff(t *testing.T) {
	ns := newPinningNamespace(t)
	admin, viewer := ns.administrator(), ns.viewer()
	for _, kind := range workloadKinds() {
		flags, db := ns.configMap(kind.name()).with("app.ini", "a=1\nb=2\n").save(), ns.secret(kind.name()).with("gone", "x").save()
		token := ns.secret(kind.name() + "-token").save()
		web := ns.workload(kind, kind.name()+"-web", envFrom(flags), envFrom(db), envFrom(token), annotation(pinKey, "configmap/*, "+db.ref())).create()
		web.livePods()
		flags.with("app.ini", "a=1\nb=3\n").save()
		web.wantRollouts(1)
		web.edit(image("2"))
		web.wantRollouts(2)
		viewer.awaitLines([]string{"history", web.String()}, "yes "+flags.ref()+" ("+causeOf(flags)+") 3", "yes image app:2")

		wantText(t, viewer.ask("diff", web.String(), "--from", "1", "--to", "2"),
			"--- 1/"+flags.ref()+"/app.ini\n+++ 2/"+flags.ref()+"/app.ini\n@@ -1,2 +1,2 @@\n a=1\n-b=2\n+b=3\n", db.ref()+": you lack the right")
		web.edit(annotation(holdKey, "true"))
		db.with(mainKey, "hunter2").without("gone").save()
		for _, format := range []string{"text", "json"} {
			out := admin.ask("diff", web.String(), "-o", format)
			wantText(t, out, "changed", "removed", "gone", "did not pin it")
			wantNoText(t, out, append(spellings("hunter2"), "first", "app.ini")...)
		}
		if _, stderr, status := admin.run("diff", web.String(), "--from", "9", "-n", ns.name); status != 1 || !strings.Contains(stderr, "revisions 1, 2, 3") {
			t.Errorf("an unknown revision exited with %d: %s", status, stderr)
		}
	}
}
