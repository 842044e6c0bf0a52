package doctor

import (
	"path"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/inspect"
)

// rolesAnnotation is on restamp's Deployment. The chart fills it from _roles.tpl, from which it also makes its roles.
const rolesAnnotation = "chart.restamp.io/roles"

// A role is an item of that annotation.
type role struct {
	// Namespaces is empty for a ClusterRole.
	Namespaces []string `json:"namespaces"`
	// InScope is whether it is needed only in the namespaces that the installation serves.
	InScope bool   `json:"inScope"`
	Rules   []rule `json:"rules"`
}

type rule struct {
	rbacv1.PolicyRule
	// Flags are those of restamp run that need the rule. It is always needed if there is none.
	Flags []string `json:"flags"`
	// Optional is whether restamp can do without the rule, though it does better with it.
	Optional bool `json:"optional"`
	// EveryKind is whether the verbs are needed for each of the installation's kinds of workload.
	EveryKind bool `json:"everyKind"`
}

// A right is one verb on one resource.
type right authorizationv1.ResourceAttributes

func (r right) String() string {
	return r.Verb + " " + path.Join(r.Resource, r.Subresource) + " " + inspect.Within(r.Namespace)
}

// neededRights lists each right once. The scope is the namespaces that the installation serves, or empty for all.
func neededRights(roles []role, settings inspect.Settings, scope []string) []right {
	var rights []right
	seen := map[right]bool{}
	for _, role := range roles {
		rules := neededRules(role, settings)
		for _, namespace := range role.neededIn(settings, scope) {
			for _, r := range rightsOf(rules, namespace) {
				if !seen[r] {
					seen[r] = true
					rights = append(rights, r)
				}
			}
		}
	}
	return rights
}

// withoutOptional returns the roles with only the rules that restamp cannot do without.
func withoutOptional(roles []role) []role {
	roles = slices.Clone(roles)
	for i := range roles {
		roles[i].Rules = slices.DeleteFunc(slices.Clone(roles[i].Rules), func(r rule) bool { return r.Optional })
	}
	return roles
}

func (r role) neededIn(settings inspect.Settings, scope []string) []string {
	switch {
	case r.InScope && !settings.Scope.ClusterWide():
		return scope
	case r.InScope, len(r.Namespaces) == 0:
		return []string{metav1.NamespaceAll}
	default:
		return r.Namespaces
	}
}

// neededRules goes by the installation's flags, which may be more than the chart's values have set.
func neededRules(r role, settings inspect.Settings) []rbacv1.PolicyRule {
	isSet := map[string]bool{
		"csi":            settings.CSI,
		"evict":          settings.Eviction,
		"jobs":           settings.Jobs,
		"reload":         settings.Reload,
		"reload-exec":    settings.ReloadExec,
		"pin":            settings.Pinning.On(),
		"pin=configmaps": settings.Pinning.ConfigMaps,
		"pin=secrets":    settings.Pinning.Secrets,
	}
	var rules []rbacv1.PolicyRule
	for _, rule := range r.Rules {
		if len(rule.Flags) > 0 && !slices.ContainsFunc(rule.Flags, func(flag string) bool { return isSet[flag] }) {
			continue
		}
		rules = append(rules, rule.PolicyRule)
		for _, kind := range settings.Kinds {
			// A kind has no resource until the API server serves it.
			if resource := kind.Resource(); rule.EveryKind && !resource.Empty() {
				rules = append(rules, rbacv1.PolicyRule{
					APIGroups: []string{resource.Group},
					Resources: []string{resource.Resource},
					Verbs:     rule.Verbs,
				})
			}
		}
	}
	return rules
}

// rightsOf spells out the rules of a role that is bound in the namespace, or in all.
func rightsOf(rules []rbacv1.PolicyRule, namespace string) []right {
	var rights []right
	for _, rule := range rules {
		for _, object := range objectsOf(rule) {
			for _, verb := range rule.Verbs {
				object.Verb = verb
				rights = append(rights, object.in(namespace))
			}
		}
	}
	return rights
}

// objectsOf lists what the rule's verbs apply to.
func objectsOf(rule rbacv1.PolicyRule) []right {
	names := rule.ResourceNames
	if len(names) == 0 {
		names = []string{""}
	}
	var objects []right
	for _, group := range rule.APIGroups {
		for _, resource := range rule.Resources {
			plural, subresource, _ := strings.Cut(resource, "/")
			for _, name := range names {
				objects = append(objects, right{Group: group, Resource: plural, Subresource: subresource, Name: name})
			}
		}
	}
	return objects
}

// in places the right in a namespace. A namespace can be got from within itself, but only listed cluster-wide.
func (r right) in(namespace string) right {
	switch {
	case r.Resource != api.Namespaces().Resource:
		r.Namespace = namespace
	case r.Verb == "get":
		r.Namespace = namespace
		r.Name = namespace
	}
	return r
}
