package inspect

import (
	"cmp"
	"strings"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/workload"
)

// A Name identifies an object. Its kind is spelled as kubectl takes it.
type Name struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
}

// NameOf names a workload.
func NameOf(o *workload.Object) Name {
	return Name{Namespace: o.Metadata.Namespace, Kind: o.Kind.String(), Name: o.Metadata.Name}
}

// SourceName names a source.
func SourceName(ref api.Ref) Name {
	return Name{Namespace: ref.Namespace, Kind: ref.Kind.String(), Name: ref.Name}
}

func viewName(view *workload.View) Name {
	return Name{Namespace: view.Namespace, Kind: view.Kind.String(), Name: view.Name}
}

func ruleName(rule setting.Rule) Name {
	return Name{Namespace: rule.Namespace, Kind: rule.Kind, Name: rule.Name}
}

// From spells the name as seen from the namespace home.
func (n Name) From(home string) string {
	if n.Namespace == home || n.Namespace == "" {
		return n.Local()
	}
	return n.Namespace + "/" + n.Local()
}

// Local spells the name as KIND/NAME.
func (n Name) Local() string { return n.Kind + "/" + n.Name }

// Qualified spells the name with its namespace, if it has one.
func (n Name) Qualified() string { return n.From("") }

// Ref is zero unless the name is a source's.
func (n Name) Ref() api.Ref {
	ref, _ := api.ParseRef(n.Qualified(), "")
	return ref
}

// Compare orders names by namespace, kind and name.
func (n Name) Compare(other Name) int {
	return cmp.Or(
		cmp.Compare(n.Namespace, other.Namespace),
		cmp.Compare(n.Kind, other.Kind),
		cmp.Compare(n.Name, other.Name),
	)
}

// JoinNames spells the first few names as seen from home, and counts the rest.
func JoinNames(names []Name, home string) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = name.From(home)
	}
	return advice.Names(texts)
}

// parseSources reads the references in the record of a workload in home.
func parseSources(refs []string, home string) []Name {
	names := []Name{}
	for _, text := range refs {
		if ref, err := api.ParseRef(text, home); err == nil {
			names = append(names, SourceName(ref))
		}
	}
	return names
}

// parseWorkload reads [NAMESPACE/]KIND/NAME, and returns nil for anything else.
func parseWorkload(text, home string) *Name {
	switch parts := strings.Split(text, "/"); len(parts) {
	case 2:
		return &Name{Namespace: home, Kind: parts[0], Name: parts[1]}
	case 3:
		return &Name{Namespace: parts[0], Kind: parts[1], Name: parts[2]}
	default:
		return nil
	}
}
