package workload

import (
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/setting"
)

// maxAfter bounds the workloads that one names to come first.
const maxAfter = 20

// A Sibling names a workload in the same namespace. Its kind is as the user wrote it.
type Sibling struct{ Kind, Name string }

func (s Sibling) String() string { return s.Kind + "/" + s.Name }

// In finds the sibling's kind. The result has none if no kind goes by that name.
func (s Sibling) In(namespace string, kinds []*Kind) ID {
	short := map[string]string{
		"deploy": "deployment",
		"sts":    "statefulset",
		"ds":     "daemonset",
		"cj":     "cronjob",
		"ro":     "rollout",
	}
	name, group, _ := strings.Cut(s.Kind, ".")
	for _, kind := range kinds {
		singular := strings.ToLower(kind.Kind)
		if (group == "" || group == kind.Group) &&
			(name == singular || name == singular+"s" || name == kind.Resource().Resource || short[name] == singular) {
			return ID{Kind: kind, Namespace: namespace, Name: s.Name}
		}
	}
	return ID{}
}

// addOrder reads restamp.io/after.
func (v *View) addOrder(text string, f Features) {
	for _, item := range setting.ParseList(text) {
		kind, name, _ := strings.Cut(strings.ToLower(item), "/")
		switch sibling := (Sibling{kind, name}); {
		case !f.Ordering:
			v.complain(SwitchedOff(api.AfterAnnotation, "order", "ordering"))
		case len(validation.IsDNS1123Subdomain(kind))+len(validation.IsDNS1123Subdomain(name)) > 0:
			v.readable(api.AfterAnnotation, item, errors.New(`name a workload in the same namespace as KIND/NAME, `+
				`such as "deploy/db"`))
		case len(v.After) == maxAfter:
			v.readable(api.AfterAnnotation, item, errors.New("the limit is 20 workloads"))
		case !slices.Contains(v.After, sibling):
			v.After = append(v.After, sibling)
		}
	}
}
