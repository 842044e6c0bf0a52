package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/workload"
)

// A Target is an object that a command line can name: a workload, a source or a namespace.
type Target struct {
	inspect.Name
	Resource schema.GroupVersionResource
	// APIKind is the kind as manifests spell it.
	APIKind string
	// WorkloadKind is nil unless it is a workload.
	WorkloadKind *workload.Kind
}

// WorkloadTarget needs a kind that has been located.
func WorkloadTarget(kind *workload.Kind, namespace, name string) Target {
	return Target{
		Name:         inspect.Name{Namespace: namespace, Kind: kind.String(), Name: name},
		Resource:     kind.Resource(),
		APIKind:      kind.Kind,
		WorkloadKind: kind,
	}
}

// SourceTarget is for a ConfigMap, Secret or SecretProviderClass.
func SourceTarget(ref api.Ref) Target {
	return Target{Name: inspect.SourceName(ref), Resource: ref.Kind.API(), APIKind: ref.Kind.Kind()}
}

// NamespaceTarget is for a namespace.
func NamespaceTarget(name string) Target {
	return Target{
		Name:     inspect.Name{Kind: setting.NamespaceKind, Name: name},
		Resource: api.Namespaces(),
		APIKind:  "Namespace",
	}
}

// IsWorkload reports whether the target is one.
func (t Target) IsWorkload() bool { return t.WorkloadKind != nil }

// IsNamespace reports whether the target is one.
func (t Target) IsNamespace() bool { return t.Kind == setting.NamespaceKind }

// IsSource reports whether the target is one.
func (t Target) IsSource() bool { return !t.IsWorkload() && !t.IsNamespace() }

// Target reads KIND/NAME.
func (r *Reader) Target(ctx context.Context, arg string) (Target, error) {
	if ref, err := api.ParseRef(arg, r.Home); err == nil {
		return SourceTarget(ref), nil
	}
	kindName, name, _ := strings.Cut(arg, "/")
	if kindName == "" || name == "" || strings.Contains(name, "/") {
		return Target{}, fmt.Errorf("write %q as KIND/NAME, such as deploy/web or secret/db", arg)
	}
	if slices.Contains([]string{"namespace", "namespaces", "ns"}, strings.ToLower(kindName)) {
		return NamespaceTarget(name), nil
	}
	kind, err := r.KindNamed(ctx, kindName)
	if err != nil {
		return Target{}, err
	}
	return WorkloadTarget(kind, r.Home, name), nil
}

// Targets reads KIND/NAME ..., or KIND NAME ..., as kubectl does.
func (r *Reader) Targets(ctx context.Context, args []string) ([]Target, error) {
	prefix := ""
	if len(args) > 1 && !strings.Contains(strings.Join(args, ""), "/") {
		prefix = args[0] + "/"
		args = args[1:]
	}
	var targets []Target
	for _, arg := range args {
		target, err := r.Target(ctx, prefix+arg)
		if err != nil {
			return nil, err
		}
		targets = append(targets, target)
	}
	return targets, nil
}

// WantOneWorkload validates the targets of a command that takes just that.
func WantOneWorkload(targets []Target) error {
	if len(targets) != 1 || !targets[0].IsWorkload() {
		return errors.New("name one workload as KIND/NAME, such as deploy/web")
	}
	return nil
}
