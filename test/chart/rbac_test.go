package chart_test

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const everywhere = "*"

func TestRolesGrantOnlyWhatRestampUses(t *testing.T) {
	t.Parallel()
	own := in(ownNamespace,
		"namespaces/ops: get", "secrets: create", "secrets/restamp-key: get",
		"leases.coordination.k8s.io: create", "leases.coordination.k8s.io/restamp: get patch update")
	objects := []string{
		"deployments.apps: list patch watch", "statefulsets.apps: list patch watch", "daemonsets.apps: list patch watch",
		"deployments/status.apps: patch", "statefulsets/status.apps: patch", "daemonsets/status.apps: patch",
		"replicasets.apps: list", "controllerrevisions.apps: list", "pods: list", "pods/eviction: create",
		"configmaps: get list watch", "secrets: get list watch", "events: create",
	}
	scope := slices.Concat(objects, []string{"namespaces: get"})
	pinning := []string{
		"configmaps: create", "replicasets.apps: get", "controllerrevisions.apps: get", "pods: watch",
		"deployments.apps: get", "statefulsets.apps: get", "daemonsets.apps: get",
	}
	following := append(in(everywhere, objects...), in(everywhere, "namespaces: get list watch")...)
	for name, tc := range map[string]struct {
		in   input
		want []string
	}{
		"default":              {want: in(everywhere, scope...)},
		"namespace selector":   {values("namespaceSelector: team=a"), following},
		"annotations":          {values("optIn: [annotation, reloader, wave]"), in(everywhere, scope...)},
		"enrolled namespaces":  {values("optIn: [namespace]"), following},
		"listed namespaces":    {values("namespaces: [shop, 2024]"), append(in("shop", scope...), in("2024", scope...)...)},
		"own namespace listed": {values("namespaces: [ops]"), in(ownNamespace, scope...)},
		"enrolled among listed namespaces": {
			values("{optIn: [namespace], namespaces: [shop]}"),
			append(in("shop", scope...), in(everywhere, "namespaces: list watch")...),
		},
		"custom kinds": {
			values(`
argoRollouts: {enabled: true}
customKinds: [{group: a.io, kind: Proxy}, {group: a.io, kind: Mesh}, {group: a.io, kind: Gateway}, {group: a.io, kind: Goose, resource: geese}]`),
			append(in(everywhere, scope...), in(everywhere, "rollouts.argoproj.io: list patch watch", "proxies.a.io: list patch watch",
				"meshes.a.io: list patch watch", "gateways.a.io: list patch watch", "geese.a.io: list patch watch")...),
		},
		"pinning": {values("pinning: {enabled: true}"), slices.Concat(in(everywhere, scope...), in(everywhere, pinning...))},
		"pinning with Argo Rollouts": {
			values("{pinning: {enabled: true}, argoRollouts: {enabled: true}}"),
			slices.Concat(in(everywhere, scope...), in(everywhere, pinning...), in(everywhere, "rollouts.argoproj.io: get", "experiments.argoproj.io: get", "rollouts.argoproj.io: list patch watch")),
		},
		"pinning of Secrets too": {values("{pinning: {enabled: true, secrets: true}, namespaces: [shop]}"), slices.Concat(in("shop", scope...), in("shop", pinning...), in("shop", "secrets: create"))},
		"CSI": {values("csi: {enabled: true}"), append(in(everywhere, scope...), in(everywhere,
			"secretproviderclasses.secrets-store.csi.x-k8s.io: get list watch", "secretproviderclasspodstatuses.secrets-store.csi.x-k8s.io: get list watch")...)},
		"Jobs": {values("jobs: {enabled: true}"), append(in(everywhere, scope...), in(everywhere,
			"jobs.batch: list patch watch", "jobs.batch: create delete get", "cronjobs.batch: list patch watch", "cronjobs/status.batch: patch")...)},
		"reloads":                         {values("reload: {enabled: true}"), append(in(everywhere, scope...), in(everywhere, "pods: patch", "pods/portforward: create")...)},
		"reloads by a command":            {values("{reload: {enabled: true, exec: true}, namespaces: [shop]}"), append(in("shop", scope...), in("shop", "pods: patch", "pods/portforward: create", "pods/exec: create")...)},
		"features that need no right":     {values("{eviction: {enabled: true}, ordering: {enabled: true}, ignoreCreated: true, ignoreDeleted: true}"), in(everywhere, scope...)},
		"values from before the features": {values("{csi: null, jobs: null, eviction: null, ordering: null, reload: null, ignoreSecrets: null}"), in(everywhere, scope...)},
		"ignored Secrets": {
			values("{ignoreSecrets: true, namespaces: [shop], dependencyNamespaces: [pki]}"),
			append(in("shop", slices.DeleteFunc(slices.Clone(scope), func(rule string) bool { return strings.HasPrefix(rule, "secrets:") })...), in("pki", "configmaps: get list watch")...),
		},
		"dependencies": {
			values("{namespaces: [shop], dependencyNamespaces: [pki, shop]}"),
			append(in("shop", scope...), in("pki", "configmaps: get list watch", "secrets: get list watch")...),
		},
		"dependencies that the ClusterRole covers": {values("dependencyNamespaces: [pki]"), in(everywhere, scope...)},
		"self-managed certificate": {
			values("{namespaces: [shop], tls: {mode: self-managed}}"),
			slices.Concat(in("shop", scope...), in(ownNamespace, "secrets/restamp-certs: get update")),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			token := append(in(ownNamespace, "secrets/restamp-token: get"),
				in(everywhere, "mutatingwebhookconfigurations.admissionregistration.k8s.io/restamp: get patch")...)
			// An installation that is confined to namespaces may not redirect admissions, unless its certificate needs that right.
			if strings.Contains(tc.in.values, "namespaces: [") && !strings.Contains(tc.in.values, "self-managed") {
				token = in(ownNamespace, "secrets/restamp-chart-token: get")
			}
			equal(t, "grants", grants(t, render(t, tc.in)), slices.Sorted(slices.Values(slices.Concat(own, token, tc.want))))
		})
	}
}

func in(namespace string, rights ...string) []string {
	var grants []string
	for _, right := range rights {
		grants = append(grants, "in "+namespace+" "+right)
	}
	return grants
}

// grants follows the bindings from the pod's ServiceAccount to the rules that it gets.
func grants(t *testing.T, r rendered) []string {
	t.Helper()
	account := only[corev1.ServiceAccount](t, r, "ServiceAccount")
	equal(t, "the pod's ServiceAccount", r.pod(t).Spec.ServiceAccountName, account.Name)
	roles := all[rbacv1.Role](t, r, "Role", "ClusterRole")
	bindings := all[rbacv1.RoleBinding](t, r, "RoleBinding", "ClusterRoleBinding")
	equal(t, "number of roles", len(roles), len(bindings))

	var grants []string
	for _, binding := range bindings {
		equal(t, "subjects", binding.Subjects, []rbacv1.Subject{{Kind: "ServiceAccount", Name: account.Name, Namespace: account.Namespace}})
		i := slices.IndexFunc(roles, func(role rbacv1.Role) bool {
			return role.Kind == binding.RoleRef.Kind && role.Name == binding.RoleRef.Name && role.Namespace == binding.Namespace
		})
		if i < 0 {
			t.Fatalf("%s %s binds a role that is not in the release", binding.Kind, binding.Name)
		}
		for _, rule := range roles[i].Rules {
			grants = append(grants, in(cmp.Or(binding.Namespace, everywhere), rights(rule)...)...)
		}
	}
	slices.Sort(grants)
	return grants
}

// rights spells a rule as lines of the form "resource[.group][/name]: verbs".
func rights(rule rbacv1.PolicyRule) []string {
	verbs := strings.Join(slices.Sorted(slices.Values(rule.Verbs)), " ")
	var rights []string
	for _, group := range rule.APIGroups {
		for _, resource := range rule.Resources {
			target := path.Join(schema.GroupResource{Group: group, Resource: resource}.String(), strings.Join(rule.ResourceNames, ","))
			rights = append(rights, fmt.Sprintf("%s: %s", target, verbs))
		}
	}
	return rights
}
