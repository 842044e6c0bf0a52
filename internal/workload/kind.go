// Package workload reduces every kind of workload, and every way of opting in, to one view.
package workload

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// A Kind is a type of object that has a pod template.
type Kind struct {
	schema.GroupKind
	// TemplatePath leads from the object's root to its pod template.
	TemplatePath []string

	progress func(*Object) Progress
	resource atomic.Pointer[schema.GroupVersionResource]
}

const (
	appsGroup       = "apps"
	batchGroup      = "batch"
	defaultTemplate = "spec.template"
)

func nativeKind(group, name, templatePath string, progress func(*Object) Progress) *Kind {
	k := &Kind{
		GroupKind:    schema.GroupKind{Group: group, Kind: name},
		TemplatePath: strings.Split(templatePath, "."),
		progress:     progress,
	}
	k.resource.Store(&schema.GroupVersionResource{Group: group, Version: "v1", Resource: strings.ToLower(name) + "s"})
	return k
}

// Kinds returns the kinds that every installation rolls.
func Kinds() []*Kind {
	return []*Kind{
		nativeKind(appsGroup, "Deployment", defaultTemplate, deploymentProgress),
		nativeKind(appsGroup, "StatefulSet", defaultTemplate, statefulSetProgress),
		nativeKind(appsGroup, "DaemonSet", defaultTemplate, daemonSetProgress),
	}
}

// JobKinds returns the kinds for which a change runs a Job.
func JobKinds() []*Kind {
	return []*Kind{
		nativeKind(batchGroup, "CronJob", "spec.jobTemplate."+defaultTemplate, recordedProgress),
		nativeKind(batchGroup, "Job", defaultTemplate, jobProgress),
	}
}

// ParseKind reads a custom kind as KIND.GROUP, with =PATH unless its pod template is at spec.template.
func ParseKind(text string) (*Kind, error) {
	name, path, hasPath := strings.Cut(text, "=")
	if !hasPath {
		path = defaultTemplate
	}
	k := &Kind{
		GroupKind:    schema.ParseGroupKind(name),
		TemplatePath: strings.Split(strings.TrimPrefix(path, "."), "."),
		progress:     customProgress,
	}
	k.Group = strings.ToLower(k.Group)
	validKind := len(validation.IsDNS1035Label(strings.ToLower(k.Kind))) == 0
	validGroup := len(validation.IsDNS1123Subdomain(k.Group)) == 0 && strings.Contains(k.Group, ".")
	unfit := func(field string) bool { return field == "" || strings.ContainsAny(field, "/~[]{}") }
	switch {
	case !validKind || !validGroup:
		return nil, errors.New(`write a custom resource as KIND.GROUP, such as "CloneSet.apps.kruise.io"`)
	case slices.ContainsFunc(k.TemplatePath, unfit) || k.TemplatePath[0] == "metadata":
		return nil, errors.New(`write the path to the pod template as fields with dots between them, such as "spec.template"`)
	case k.IsArgoRollout():
		k.progress = argoProgress
	}
	return k, nil
}

// Is reports whether the API calls this kind by that name.
func (k *Kind) Is(group, kind string) bool {
	return k.Group == group && strings.EqualFold(k.Kind, kind)
}

// BuiltIn reports whether it is one of Kinds.
func (k *Kind) BuiltIn() bool { return k.Group == appsGroup }

// RunsJobs reports whether it is one of JobKinds.
func (k *Kind) RunsJobs() bool { return k.Group == batchGroup }

// IsCronJob reports whether it is the kind that has a schedule.
func (k *Kind) IsCronJob() bool { return k.Is(batchGroup, "CronJob") }

// IsArgoRollout reports whether it is Argo's kind, whose controller restamp knows.
func (k *Kind) IsArgoRollout() bool { return k.Is("argoproj.io", "Rollout") }

// IsDeployment reports whether it is the kind whose template an Argo Rollout can take.
func (k *Kind) IsDeployment() bool { return k.Is(appsGroup, "Deployment") }

// IsStatefulSet reports whether it is the kind that waits for ever on a pod that is not ready.
func (k *Kind) IsStatefulSet() bool { return k.Is(appsGroup, "StatefulSet") }

// RemembersCompletion reports whether the status goes on showing that a template has come up, or else has no need to.
func (k *Kind) RemembersCompletion() bool {
	return k.IsDeployment() || k.IsArgoRollout() || k.RunsJobs()
}

// Resource is where the API serves the kind. It is empty until a custom kind has been discovered.
func (k *Kind) Resource() schema.GroupVersionResource {
	if resource := k.resource.Load(); resource != nil {
		return *resource
	}
	return schema.GroupVersionResource{}
}

// String is the kind as kubectl takes it.
func (k *Kind) String() string {
	if k.BuiltIn() {
		return strings.ToLower(k.Kind)
	}
	return strings.ToLower(k.GroupKind.String())
}

// An ID names a workload.
type ID struct {
	Kind      *Kind
	Namespace string
	Name      string
}

// From spells the name as a workload in home would.
func (id ID) From(home string) string {
	return strings.TrimPrefix(id.String(), home+"/")
}

func (id ID) String() string { return id.Namespace + "/" + id.Kind.String() + "/" + id.Name }
