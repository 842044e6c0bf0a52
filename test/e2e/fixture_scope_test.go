package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/test/cluster"
)

// watchesPerScope is one for each kind of workload and of source.
const watchesPerScope = 5

// neighbour is a further namespace whose workloads are this release's to roll, if its scope allows.
func (p *privateRelease) neighbour() *namespace {
	p.ns.t.Helper()
	ns := p.ns.neighbour()
	ns.private = p
	return ns
}

// claim labels a workload as this release's.
func (p *privateRelease) claim() option { return label(privateLabel, p.ns.name) }

// selector matches what the release has claimed.
func (p *privateRelease) selector() string { return privateLabel + "=" + p.ns.name }

// claimedOnly is the line of values that keeps a cluster-wide release from the workloads of other tests.
func (p *privateRelease) claimedOnly() string { return "workloadSelector: " + p.selector() }

// installWith installs the chart with these lines of values, and starts a replica.
func (p *privateRelease) installWith(values ...string) *privateRelease {
	p.ns.t.Helper()
	p.deploy(p.options(values...))
	if slices.Contains(values, pinning) {
		suite.pinning.Store(p.User(), true)
	}
	p.start()
	return p
}

// setLabel labels the namespace itself. A nil value removes the label.
func (ns *namespace) setLabel(key string, value *string) {
	ns.t.Helper()
	patch := toJSON(ns.t, map[string]any{"metadata": map[string]any{"labels": map[string]*string{key: value}}})
	_, err := suite.cluster.Client.CoreV1().Namespaces().Patch(ns.t.Context(), ns.name, types.MergePatchType, patch, metav1.PatchOptions{})
	must(ns.t, err)
}

// wantIgnored asserts that neither the webhook nor the watcher has touched the workload.
func (w *workload) wantIgnored() {
	w.ns.t.Helper()
	if got := w.live().stamp(); got != (stamp{}) {
		w.ns.t.Errorf("%v in %s is out of scope, yet has the stamp %+v", w, w.ns.name, got)
	}
	w.wantRolloutsSoFar(0)
}

// requests returns all that the release has asked of the API server.
func (p *privateRelease) requests() []cluster.AuditEvent {
	p.ns.t.Helper()
	events, err := suite.cluster.Audit()
	must(p.ns.t, err)
	user := p.User()
	return slices.DeleteFunc(events, func(e cluster.AuditEvent) bool { return e.User != user })
}

// A watchRequest is a watch as the API server saw it. The terms of its selectors are sorted.
type watchRequest struct{ Resource, Namespace, Labels, Fields string }

func terms(selector string) string {
	return strings.Join(slices.Sorted(strings.SplitSeq(selector, ",")), ",")
}

// sourceWatches are the watches of one namespace's sources, or of all.
func sourceWatches(namespace, fields string) []watchRequest {
	return []watchRequest{
		{configMap.resource(), namespace, terms(suite.profile.configSelector), terms(fields)},
		{secret.resource(), namespace, terms(suite.profile.configSelector), terms(fields)},
	}
}

// scopeWatches are the watches of one namespace in scope, or of all.
func scopeWatches(namespace, workloadLabels, fields string) []watchRequest {
	watches := sourceWatches(namespace, fields)
	for _, kind := range workloadKinds() {
		watches = append(watches, watchRequest{kind.resource().Resource, namespace, terms(workloadLabels), terms(fields)})
	}
	return watches
}

// wantWatches asserts that the release's replicas have opened each of these watches once, and no other.
func (p *privateRelease) wantWatches(groups ...[]watchRequest) {
	p.ns.t.Helper()
	p.awaitWatches(groups, func(got, want int) bool { return got == want })
}

// wantOnlyWatches is wantWatches for a release that may have had to list again.
func (p *privateRelease) wantOnlyWatches(groups ...[]watchRequest) {
	p.ns.t.Helper()
	p.awaitWatches(groups, func(got, want int) bool { return got >= want })
}

// bindOnlyIn replaces the binding of the release's ClusterRole with one in each of the namespaces, and the right to follow namespaces.
func (p *privateRelease) bindOnlyIn(namespaces ...*namespace) {
	t, rbac := p.ns.t, suite.cluster.Client.RbacV1()
	t.Helper()
	wide, err := rbac.ClusterRoleBindings().Get(t.Context(), p.name(), metav1.GetOptions{})
	must(t, err)
	for _, ns := range namespaces {
		narrow := &rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Name: "narrowed"}, RoleRef: wide.RoleRef, Subjects: wide.Subjects}
		_, err := rbac.RoleBindings(ns.name).Create(t.Context(), narrow, metav1.CreateOptions{})
		must(t, err)
	}
	named := metav1.ObjectMeta{Name: wide.Name + "-narrowed"}
	rules := []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: []string{"get", "list", "watch"}}}
	_, err = rbac.ClusterRoles().Create(t.Context(), &rbacv1.ClusterRole{ObjectMeta: named, Rules: rules}, metav1.CreateOptions{})
	must(t, err)
	role := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: named.Name}
	_, err = rbac.ClusterRoleBindings().Create(t.Context(), &rbacv1.ClusterRoleBinding{ObjectMeta: named, RoleRef: role, Subjects: wide.Subjects}, metav1.CreateOptions{})
	must(t, err)
	must(t, rbac.ClusterRoleBindings().Delete(t.Context(), wide.Name, metav1.DeleteOptions{}))
}

func (p *privateRelease) awaitWatches(groups [][]watchRequest, enough func(got, want int) bool) {
	t := p.ns.t
	t.Helper()
	want := map[watchRequest]int{}
	for _, w := range slices.Concat(groups...) {
		want[w]++
	}
	eventually(t, func() error {
		got := map[watchRequest]int{}
		for _, e := range p.requests() {
			if e.Verb == "watch" && e.Code == http.StatusOK {
				uri, err := url.Parse(e.URI)
				must(t, err)
				query := uri.Query()
				got[watchRequest{e.Resource, e.Namespace, terms(query.Get("labelSelector")), terms(query.Get("fieldSelector"))}]++
			}
		}
		if !maps.EqualFunc(got, want, enough) {
			return fmt.Errorf("the audit log shows the watches\n%v, want\n%v", got, want)
		}
		return nil
	})
}
