package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A statedScope is the scope in the start-up line.
type statedScope struct{ Namespaces, ExcludeNamespaces, NamespaceSelector, WorkloadSelector string }

func (p *privateRelease) wantStatedScope(want statedScope) {
	t := p.ns.t
	t.Helper()
	lines := logged[struct{ Scope statedScope }](t, p.replica(), "starting")
	want.Namespaces, want.ExcludeNamespaces = terms(want.Namespaces), terms(want.ExcludeNamespaces)
	if len(lines) != 1 || lines[0].Scope != want {
		t.Errorf("restamp started with %+v, want one line with %+v", lines, want)
	}
}

// excluded gives the namespaces that the chart always leaves out and those named, as a flag and as a field selector.
func (p *privateRelease) excluded(field string, names ...string) (flag, selector string) {
	names = append(names, metav1.NamespaceSystem, p.name())
	return strings.Join(names, ","), field + "!=" + strings.Join(names, ","+field+"!=")
}

// consumer creates a Secret, and a Deployment that consumes it.
func (ns *namespace) consumer(name string, options ...option) (*workload, *source) {
	ns.t.Helper()
	s := ns.secret(name).save()
	return ns.deployment(name, append(options, envFrom(s))...).create(), s
}

func TestListedNamespacesNeedOnlyRoles(t *testing.T) {
	restamp := newNamespace(t).privateRelease()
	first, second, outside := restamp.ns, restamp.neighbour(), restamp.neighbour()
	restamp.installWith(listed("namespaces", first, second))
	restamp.wantStatedScope(statedScope{first.name + "," + second.name, "none", "all", "all"})

	ignored, s := outside.consumer("web")
	s.change()
	for _, ns := range []*namespace{first, second} {
		web, db := ns.consumer("web")
		must(t, web.recorded(db))
		web.wantRolledBy(db)
	}
	ignored.wantIgnored()

	restamp.wantWatches(scopeWatches(first.name, enabledKey, ""), scopeWatches(second.name, enabledKey, ""))
	for _, e := range restamp.requests() {
		if !slices.Contains([]string{first.name, second.name, restamp.name()}, e.Namespace) {
			t.Errorf("restamp reached beyond its namespaces: %s %s", e.Verb, e.URI)
		}
	}
	granted := first.kubectl("get", "clusterroles,clusterrolebindings,roles", "--output=name",
		"--selector=app.kubernetes.io/instance="+restamp.name())
	if want := "role.rbac.authorization.k8s.io/" + restamp.name() + "\n"; granted != want {
		t.Errorf("the chart grants\n%swant only %s", granted, want)
	}
}

func TestExclusionsAndWorkloadSelectorReachTheAPIServer(t *testing.T) {
	restamp := newNamespace(t).privateRelease()
	first, second, outside := restamp.ns, restamp.neighbour(), restamp.neighbour()
	restamp.installWith(listed("excludeNamespaces", outside), restamp.claimedOnly())
	// A replica that does not lead must add no watch.
	restamp.start()
	flag, fields := restamp.excluded("metadata.namespace", outside.name)
	restamp.wantStatedScope(statedScope{"all", flag, "all", restamp.selector()})

	excluded, s := outside.consumer("web")
	s.change()
	unselected, s := first.consumer("other", label(privateLabel, "nobody"))
	s.change()
	for _, ns := range []*namespace{first, second} {
		web, db := ns.consumer("web")
		web.wantRolledBy(db)
	}
	excluded.wantIgnored()
	unselected.wantIgnored()

	restamp.wantWatches(scopeWatches(metav1.NamespaceAll, enabledKey+","+restamp.selector(), fields))
}

func TestNamespaceSelectorFollowsLabels(t *testing.T) {
	restamp := newNamespace(t).privateRelease()
	steady, moving, outside := restamp.ns, restamp.neighbour(), restamp.neighbour()
	steady.setLabel(privateLabel, &steady.name)
	outside.setLabel(privateLabel, &steady.name)
	replica := restamp.installWith("namespaceSelector: "+restamp.selector(), listed("excludeNamespaces", outside)).replica()
	flag, fields := restamp.excluded("metadata.name", outside.name)
	restamp.wantStatedScope(statedScope{"all", flag, restamp.selector(), "all"})

	excluded, s := outside.consumer("web")
	s.change()
	web, db := moving.consumer("web")
	steady.awaitDecisions(defaultSettle)
	web.wantIgnored()

	moving.setLabel(privateLabel, &steady.name)
	web.awaitRecorded(db)
	web.wantRollouts(0)
	web.wantRolledBy(db)
	// Namespaces come and go, and the watches stay one for each kind.
	awaitSample(t, replica, 1+watchesPerScope, "restamp_watches")
	_, inNamespaces := restamp.excluded("metadata.namespace", outside.name)
	restamp.wantOnlyWatches(
		[]watchRequest{{Resource: "namespaces", Labels: restamp.selector(), Fields: terms(fields)}},
		scopeWatches("", enabledKey, inNamespaces),
	)

	moving.setLabel(privateLabel, nil)
	// What remains is the witness.
	awaitSample(t, replica, 1, "restamp_objects", "kind", "deployment")
	db.change()
	steady.awaitDecisions(defaultSettle)
	web.wantRolloutsSoFar(1)

	moving.setLabel(privateLabel, &steady.name)
	web.wantRollouts(2)
	excluded.wantIgnored()
}

func TestNamespaceSelectorWorksWithARoleInEachNamespace(t *testing.T) {
	defaultProfileOnly(t)
	restamp := newNamespace(t).privateRelease()
	steady, moving := restamp.ns, restamp.neighbour()
	steady.setLabel(privateLabel, &steady.name)
	moving.setLabel(privateLabel, &steady.name)
	restamp.deploy(restamp.options("namespaceSelector: " + restamp.selector()))
	restamp.bindOnlyIn(steady, moving)
	restamp.start()

	web, db := moving.consumer("web")
	web.wantRolledBy(db)
	awaitSample(t, restamp.replica(), 1+2*watchesPerScope, "restamp_watches")
	moving.setLabel(privateLabel, nil)
	awaitSample(t, restamp.replica(), 1+watchesPerScope, "restamp_watches")
	db.change()
	steady.awaitDecisions(defaultSettle)
	web.wantRolloutsSoFar(1)

	moving.setLabel(privateLabel, &steady.name)
	web.wantRollouts(2)
}

func TestContradictoryScopeIsRefused(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{
		{"--namespaces=shop", "--namespace-selector=team=shop"},
		{"--namespaces=shop,search", "--exclude-namespaces=search"},
	} {
		out, status := runRestamp(t, append([]string{"run"}, flags...)...)
		if status == 0 || strings.Count(out, "\n") != 1 {
			t.Errorf("with %s, restamp exited with %d and printed:\n%s\nwant a failure, and one line", flags, status, out)
		}
		for _, flag := range flags {
			name, _, _ := strings.Cut(flag, "=")
			wantText(t, out, name)
		}
	}
}

func TestMissingRBACStallsNoOtherNamespace(t *testing.T) {
	restamp := newNamespace(t).privateRelease()
	sound, denied := restamp.ns, restamp.neighbour()
	restamp.installWith(listed("namespaces", sound, denied))
	web, db := sound.consumer("web")
	stalled, stalledDB := denied.consumer("web")

	suite.stripped.Store(restamp.User(), true)
	roles := suite.cluster.Client.RbacV1().Roles(denied.name)
	role, err := roles.Get(t.Context(), restamp.name(), metav1.GetOptions{})
	must(t, err)
	grant := func(rules []rbacv1.PolicyRule) {
		changed := role.DeepCopy()
		changed.ResourceVersion, changed.Rules = "", rules
		_, err := roles.Update(t.Context(), changed, metav1.UpdateOptions{})
		must(t, err)
	}
	// Open watches outlive the right to open them.
	restamp.whileDown(func() {
		grant([]rbacv1.PolicyRule{
			{APIGroups: []string{"apps"}, Resources: []string{"deployments", "daemonsets"}, Verbs: []string{"list", "watch", "patch"}},
			{APIGroups: []string{"apps"}, Resources: []string{"statefulsets"}, Verbs: []string{"list"}},
			{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get", "list", "watch"}},
		})
		stalledDB.change()
	})

	type denial struct{ Verb, Resource, Namespace string }
	eventually(t, func() error {
		got := logged[denial](t, restamp.replica(), "missing RBAC; retrying")
		for _, want := range []denial{{"list", "secrets", denied.name}, {"watch", "statefulsets", denied.name}} {
			if !slices.Contains(got, want) {
				return fmt.Errorf("restamp has reported %+v, want %+v", got, want)
			}
		}
		return nil
	})
	awaitSample(t, restamp.replica(), 2, "restamp_failing_watches")
	web.wantRolledBy(db)
	stalled.wantRolloutsSoFar(0)

	grant(role.Rules)
	awaitSample(t, restamp.replica(), 0, "restamp_failing_watches")
	stalled.wantRollouts(1)
}
