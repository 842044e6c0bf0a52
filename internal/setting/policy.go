package setting

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/window"
)

// A Policy is the hold and the window of one object.
type Policy struct {
	// Hold is nil if there is none.
	Hold *Hold
	// Window is as written.
	Window string
}

// PolicyOf reads a workload's or a namespace's. A window counts under any key with that word too.
func PolicyOf(object *metav1.ObjectMeta) Policy {
	p := Policy{Hold: HoldOf(object), Window: object.Annotations[api.WindowAnnotation]}
	for _, set := range []map[string]string{object.Annotations, object.Labels} {
		for _, key := range api.Union(ownKeys(set), nil) {
			if p.Window == "" && hasWord(key, "window", "windows") {
				p.Window = set[key]
			}
		}
	}
	return p
}

// Equal compares the holds by value.
func (p Policy) Equal(other Policy) bool {
	return p.Window == other.Window && ptr.Equal(p.Hold, other.Hold)
}

// ParsedWindow is nil if there is none, or it is unreadable.
func (p Policy) ParsedWindow() (w window.Window, complaint string) {
	if p.Window == "" {
		return nil, ""
	}
	w, err := window.Parse(p.Window)
	if err != nil {
		return nil, Unreadable(api.WindowAnnotation, p.Window, err)
	}
	return w, ""
}

// Complaints are about what cannot be read, and so holds rollouts back, and about a hold that will not last.
func (p Policy) Complaints() []string {
	hold := ptr.Deref(p.Hold, Hold{})
	_, aboutWindow := p.ParsedWindow()
	complaints := api.Without([]string{hold.Complaint, aboutWindow}, []string{""})
	if hold.Fragile {
		complaints = append(complaints, "Flux will remove this hold, since kubectl has set it: "+
			"set it with kubectl restamp hold, or in Git")
	}
	return complaints
}

// A Rule is a policy, and the object that has it.
type Rule struct {
	Policy
	// Kind is spelled as kubectl takes it. A namespace has no Namespace.
	Namespace, Kind, Name string
	// Stray complains about a namespace's other keys, which nothing else looks at.
	Stray []string
}

// NamespaceKind is the Kind of a namespace's rule.
const NamespaceKind = "namespace"

// NamespaceRule reads a namespace's metadata.
func NamespaceRule(namespace *metav1.ObjectMeta) Rule {
	return Rule{
		Policy: PolicyOf(namespace),
		Kind:   NamespaceKind,
		Name:   namespace.Name,
		Stray:  OnNamespace.StrayKeys(namespace.Labels, namespace.Annotations),
	}
}

// From names the object as a workload in home would.
func (r Rule) From(home string) string {
	if r.Namespace == "" || r.Namespace == home {
		return r.Kind + "/" + r.Name
	}
	return r.Namespace + "/" + r.Kind + "/" + r.Name
}
