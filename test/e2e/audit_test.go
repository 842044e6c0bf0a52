package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/test/cluster"
)

type auditReport struct {
	Format  int
	Pass    bool
	Summary map[string]int
	Sources []struct {
		Kind, Name string
		Findings   []auditFinding
	}
	Unchecked, NotCovered []string
}

type auditFinding struct {
	Owner                    struct{ Kind, Name string }
	Verdict, Reason, Command string
	Via                      []string
	Refreshed, Terminating   bool
	Pods                     []struct {
		Name, Node string
		Containers []string
	}
}

// byOwner takes the first finding about each.
func (r auditReport) byOwner() map[string]auditFinding {
	all := map[string]auditFinding{}
	for _, source := range r.Sources {
		for _, f := range slices.Backward(source.Findings) {
			all[f.Owner.Kind+"/"+f.Owner.Name] = f
		}
	}
	return all
}

// audit runs restamp audit in the test's namespace, and holds the exit status to the report.
func (c *caller) audit(args ...string) auditReport {
	t := c.ns.t
	t.Helper()
	stdout, stderr, status := c.run(append([]string{"audit", "-n", c.ns.name, "-o", "json"}, args...)...)
	if !json.Valid([]byte(stdout)) {
		t.Fatalf("audit %v exited with %d and no report:\n%s%s", args, status, stdout, stderr)
	}
	report := fromJSON[auditReport](t, []byte(stdout))
	if report.Format != 1 || report.Pass && status != 0 || !report.Pass && status != 1 {
		t.Fatalf("audit %v exited with %d after\n%s%s", args, status, stdout, stderr)
	}
	return report
}

// awaitAudit waits until the audit names just those owners, each with a "VERDICT REASON" that starts as given.
func (c *caller) awaitAudit(want map[string]string, args ...string) (found map[string]auditFinding) {
	c.ns.t.Helper()
	eventually(c.ns.t, func() error {
		report := c.audit(args...)
		found = report.byOwner()
		fits := func(f auditFinding, want string) bool { return strings.HasPrefix(f.Verdict+" "+f.Reason, want) }
		if !maps.EqualFunc(found, want, fits) || report.Pass != (len(want) == 0) {
			return fmt.Errorf("audit %v gives %+v, want %v", args, report, want)
		}
		return nil
	})
	return found
}

func (f auditFinding) paste(t *testing.T) {
	t.Helper()
	finding{Command: f.Command}.paste(t)
}

// barePod creates a pod that has no owner.
func (ns *namespace) barePod(name string, options ...option) {
	ns.t.Helper()
	var m manifest
	m.pod().Containers = []corev1.Container{{Name: "app", Image: "app:1"}}
	m.pod().AutomountServiceAccountToken = new(false)
	m.apply(options...)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, Finalizers: m.Finalizers}, Spec: *m.pod()}
	// A new namespace gets its service account a moment later.
	eventually(ns.t, func() error {
		_, err := suite.cluster.Client.CoreV1().Pods(ns.name).Create(ns.t.Context(), pod, metav1.CreateOptions{})
		return err
	})
}

// awaitRunningPods returns in a later second than the last of them started in.
func (ns *namespace) awaitRunningPods(want int) {
	ns.t.Helper()
	eventually(ns.t, func() error {
		options := metav1.ListOptions{FieldSelector: "status.phase=Running"}
		running, err := suite.cluster.Client.CoreV1().Pods(ns.name).List(ns.t.Context(), options)
		if err == nil && len(running.Items) != want {
			return fmt.Errorf("%d pods run, want %d", len(running.Items), want)
		}
		return err
	})
	awaitNextSecond()
}

// auditRequests returns the requests of a tenant's audits, once the log has that many listings of pods.
func (ns *namespace) auditRequests(account string, audits int) (requests []cluster.AuditEvent) {
	ns.t.Helper()
	eventually(ns.t, func() error {
		events, err := suite.cluster.Audit()
		requests = slices.DeleteFunc(events, func(e cluster.AuditEvent) bool {
			return e.User != "system:serviceaccount:"+ns.name+":"+account || !strings.HasPrefix(e.UserAgent, "kubectl-restamp/")
		})
		others := slices.DeleteFunc(slices.Clone(requests), func(e cluster.AuditEvent) bool { return e.Resource != "pods" })
		if err == nil && len(others) != audits {
			return fmt.Errorf("the log has %d requests for pods, want %d", len(others), audits)
		}
		return err
	})
	return requests
}

func TestAuditNamesEveryConsumerOfALeakedPassword(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	admin, db := ns.administrator(), ns.secret("db").save()
	awaitNextSecond()
	web := ns.deployment("web", env(db)).create()
	ns.deployment("excluded", env(db), annotation(excludeKey, db.ref())).create()
	left := ns.workload(statefulSet, "left", sidecar(envFrom(db))).create()
	ns.deployment("unrelated", env(ns.secret("other").save())).create()
	set := ns.deployment("set", env(db), optedOut()).manifest()
	set.SetKind("ReplicaSet")
	ns.kubectlWith(set, "create")
	ns.barePod("bare", volume(db, subPath))
	ns.barePod("going", env(db), func(m *manifest) { m.Finalizers = []string{"example.com/linger"} })
	ns.awaitRunningPods(7)
	left.edit(optedOut())
	ns.kubectl("delete", "pod/going", "--wait=false")
	admin.awaitAudit(nil, db.ref())

	db.change()
	web.awaitRollouts(1)
	// web's record proves that the password changed, and that its own pods have the new one.
	found := admin.awaitAudit(map[string]string{
		"deployment/excluded": "stale changed",
		"statefulset/left":    "stale changed",
		"replicaset/set":      "stale changed",
		"pod/bare":            "stale changed",
		"pod/going":           "stale changed",
	}, db.ref())
	if pod := found["statefulset/left"].Pods[0]; pod.Name != "left-0" || pod.Node == "" || !slices.Equal(pod.Containers, []string{"sidecar"}) {
		t.Errorf("the finding about left names %+v", pod)
	}
	if !found["pod/going"].Terminating || !slices.Equal(found["pod/bare"].Via, []string{"subPath"}) {
		t.Errorf("the findings are %+v", found)
	}
	admin.awaitAudit(nil, web.String(), "deploy/unrelated")
	admin.awaitAudit(map[string]string{"pod/bare": "stale", "replicaset/set": "stale"}, "po/bare", "rs/set")

	stdout, stderr, status := admin.run("audit", db.ref(), "-n", ns.name, "--wait", "--timeout=15s")
	if status != 1 {
		t.Errorf("the wait exited with %d", status)
	}
	t.Log(stdout)
	wantText(t, stdout, "pod/going: stale, terminating", "rollout restart deployment/excluded", "5  stale", "1  fresh")
	wantText(t, stderr, "timed out after 15s: 5 of 6 workloads may have old config")

	var waiter sync.WaitGroup
	defer waiter.Wait()
	waiter.Go(func() {
		stdout, stderr, status := admin.run("audit", db.ref(), "-n", ns.name, "--wait", "--timeout", patience.String())
		if status != 0 {
			t.Errorf("after the mending, the wait exited with %d:\n%s%s", status, stdout, stderr)
		}
	})
	for _, owner := range []string{"deployment/excluded", "statefulset/left", "replicaset/set", "pod/bare"} {
		found[owner].paste(t)
	}
	admin.awaitAudit(map[string]string{"pod/going": "stale"}, db.ref())
	ns.kubectl("patch", "pod/going", "--type=merge", "--patch", `{"metadata":{"finalizers":null}}`)
}

func TestAuditNeedsOnlyReadRightsAndNoRecord(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	viewer := ns.viewer()
	db, theme := ns.secret("db").unwatched().save(), ns.configMap("theme").unwatched().save()
	awaitNextSecond()
	ns.deployment("api", env(db), optedOut()).create()
	ns.deployment("web", env(theme), optedOut()).create()
	ns.workload(daemonSet, "proxy", volume(theme), optedOut()).create()
	ns.awaitRunningPods(3)

	// The view role has no right to Secrets.
	viewer.awaitAudit(nil, "deploy/web")
	report := viewer.audit("--wait", "--timeout=1h")
	want := []string{"every secret in namespace " + ns.name + ": you lack the right"}
	if report.Pass || !slices.Equal(report.Unchecked, want) || report.Summary["unchecked"] != 1 || report.Summary["fresh"] != 2 {
		t.Errorf("the viewer's survey is %+v", report)
	}
	stdout, _, status := viewer.run("audit", "-A")
	wantText(t, stdout, "every pod in the cluster: you lack the right")
	if status != 1 {
		t.Errorf("an audit of pods that it may not list exited with %d", status)
	}

	ns.kubectl("label", theme.ref(), "team=shop")
	viewer.awaitAudit(nil, theme.ref())
	theme.change()
	found := viewer.awaitAudit(map[string]string{"deployment/web": "in-doubt written", "daemonset/proxy": "in-doubt written"}, theme.ref())
	if found["deployment/web"].Refreshed || !found["daemonset/proxy"].Refreshed {
		t.Errorf("the findings do not tell a variable from a volume: %+v", found)
	}

	ns.kubectl("create", "role", "db", "--verb=get", "--resource=secrets", "--resource-name=db")
	ns.kubectl("create", "rolebinding", "db", "--role=db", "--serviceaccount="+ns.name+":viewer")
	eventually(t, func() error {
		if _, stderr, status := viewer.run("audit", db.ref()); status != 0 {
			return fmt.Errorf("with the right to get the Secret: %s", stderr)
		}
		return nil
	})
	db.change()
	viewer.awaitAudit(map[string]string{"deployment/api": "in-doubt written"}, db.ref())
}

func TestAuditOnlyListsAndAsksForNoData(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	// An editor could read the data, and is one through whom the other commands send dry runs.
	editor := ns.editor()
	const apps = 3
	for i := range apps {
		name := fmt.Sprint("app-", i)
		ns.deployment(name, env(ns.secret(name).save()), volume(ns.configMap(name).save())).create()
	}
	ns.awaitRunningPods(apps)
	if report := editor.audit(); report.Summary["workloads"] != apps {
		t.Errorf("the survey is %+v", report)
	}

	lists := map[string]int{}
	for _, e := range ns.auditRequests("editor", 1) {
		isSource := e.Resource == secret.resource() || e.Resource == configMap.resource()
		switch {
		case isSource && !strings.HasSuffix(e.UserAgent, "(metadata)"):
			t.Errorf("it asked for data: %s %s", e.Verb, e.URI)
		case e.Verb == "list" && e.Code == http.StatusOK:
			lists[e.Resource]++
		case e.Verb != "list" && (e.Verb != "get" || e.Resource != "" && e.Resource != "namespaces"):
			t.Errorf("it did more than list: %s %s", e.Verb, e.URI)
		}
	}
	for _, resource := range []string{"secrets", "configmaps", "deployments", "replicasets", "pods"} {
		if lists[resource] != 1 {
			t.Errorf("it listed %s %d times, want once", resource, lists[resource])
		}
	}
}

func TestAuditRefusesWhatItCannotAnswer(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	admin := ns.administrator()
	ns.secret("db").save()
	for args, want := range map[string]string{ //nolint:gosec // These are command lines.
		"secret/nosuch":          "found no secret/nosuch",
		"deploy/nosuch":          "found no deployment/nosuch",
		"pod nosuch":             "found no pod/nosuch",
		"spc/vault":              "does not cover",
		"ns/default":             "takes a namespace as -n",
		"secret/db -A":           "-A takes no names",
		"secret/db --timeout=1m": "--timeout needs --wait",
	} {
		stdout, stderr, status := admin.run(append([]string{"audit", "-n", ns.name}, strings.Fields(args)...)...)
		if status != 1 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("audit %s exited with %d, want 1 and %q:\n%s%s", args, status, want, stdout, stderr)
		}
	}
	wantText(t, admin.ask("audit", "secret/db"), "No running container consumes this config.")
}

func TestAuditFindsAPodOnAnOldCopy(t *testing.T) {
	ns := newPinningNamespace(t)
	admin, theme := ns.administrator(), ns.configMap("theme").save()
	web := ns.deployment("web", envFrom(theme), pinned(), annotation(holdKey, "true")).create()
	ns.awaitRunningPods(1)
	if report := admin.audit(theme.ref()); !report.Pass || report.Summary["pods"] != 1 {
		t.Errorf("with a copy of today's content, the audit gives %+v", report)
	}

	theme.change()
	found := admin.awaitAudit(map[string]string{web.String(): "stale pinned"}, theme.ref())
	found[web.String()].paste(t)
	admin.awaitAudit(nil, theme.ref())
	web.wantRolloutsSoFar(1)
}

func TestAuditDoesNotPassARestartOnARecreatedImmutableSecret(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	admin := ns.administrator()
	create := func(s *source) {
		m := s.manifest()
		m.Object["immutable"] = true
		ns.kubectlWith(m, "create")
	}
	db := ns.secret("db").unwatched()
	create(db)
	awaitNextSecond()
	web := ns.deployment("web", env(db), optedOut()).create()
	ns.awaitRunningPods(1)
	admin.awaitAudit(nil)

	// Any sooner, and the revision would count as made by the same release as the new Secret.
	awaitNextSecond()
	awaitNextSecond()
	create(db.delete().with(mainKey, "second"))
	admin.awaitAudit(map[string]string{web.String(): "in-doubt cached-on-node"})
	awaitNextSecond()
	ns.kubectl("rollout", "restart", web.String())
	admin.awaitAudit(map[string]string{web.String(): "in-doubt name-reused"})

	renamed := ns.secret("db-2").unwatched()
	create(renamed)
	awaitNextSecond()
	web.edit(func(m *manifest) { m.container().Env = nil }, env(renamed))
	admin.awaitAudit(nil)
}
