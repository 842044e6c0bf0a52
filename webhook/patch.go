package webhook

import (
	"maps"
	"slices"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/review"
	"github.com/restamp/restamp/internal/workload"
)

// annotations are wanted values, in which an empty one means "absent".
type annotations map[string]string

func (s stamp) onWorkload(object *workload.Object) annotations {
	wanted := annotations{api.RecordAnnotation: s.Record}
	// Someone else's change-cause is never touched.
	if object.Metadata.Annotations[api.ChangeCauseAnnotation] == stampOf(object).cause {
		wanted[api.ChangeCauseAnnotation] = s.cause
	}
	return wanted
}

func (s stamp) onTemplate() annotations {
	return annotations{api.HashAnnotation: string(s.Hash), api.PinsAnnotation: string(s.Pins)}
}

// reply carries the verdict out. The request is nil if it could not be read.
func (v *verdict) reply(req *admissionv1.AdmissionRequest, r *request) (out review.Reply) {
	if r != nil {
		v.fit(r)
		out.Patch = slices.Concat(r.restored, patch(r.incoming, v.stamp), keepRestart(r.incoming, v.stamp))
	}
	for _, warning := range v.warnings {
		// A release of many workloads prints all their warnings together.
		about := api.Word(strings.ToLower(req.Kind.Kind)) + "/" + api.Word(req.Name)
		out.Warnings = append(out.Warnings, "restamp: "+about+": "+warning)
	}
	return out
}

// fit drops what would take the annotations over the API server's limit, and so fail the write.
func (v *verdict) fit(r *request) {
	object := r.incoming
	if !v.stamp.onWorkload(object).fitIn(object.Metadata.Annotations) {
		v.stamp.cause = ""
	}
	if !v.stamp.onWorkload(object).fitIn(object.Metadata.Annotations) {
		v.stamp.Record, v.reason = "", fault
		if r.sameTemplate {
			// A rollout that leaves no record would be started again and again.
			v.stamp.Hash = r.base().Stamp().Hash
			v.stamp.Pins = r.base().Stamp().Pins
		}
		v.warnNoRoom(api.RecordAnnotation, "a workload's")
	}
	if !v.stamp.onTemplate().fitIn(object.Spec.Template.Meta().Annotations) {
		v.stamp.Hash = ""
		v.stamp.Pins = ""
		v.reason = fault
		v.warnNoRoom(api.HashAnnotation, "a pod template's")
	}
}

func (v *verdict) warnNoRoom(key, whose string) {
	v.warnings = append(v.warnings, "no room for "+key+": "+whose+" annotations are limited to 256 KiB in all")
}

func (a annotations) fitIn(present map[string]string) bool {
	size := 0
	for key, value := range present {
		if _, replaced := a[key]; !replaced {
			size += len(key) + len(value)
		}
	}
	for key, value := range a {
		if value != "" {
			size += len(key) + len(value)
		}
	}
	return size <= apivalidation.TotalAnnotationSizeLimitB
}

// patch names restamp's own keys and nothing else, so that fields unknown here survive.
func patch(object *workload.Object, wanted stamp) []jsonpatch.Operation {
	operations := wanted.onWorkload(object).patch("/metadata/annotations", object.Metadata.Annotations)

	template := &object.Spec.Template
	metadata := "/" + strings.Join(object.Kind.TemplatePath, "/") + "/metadata"
	onTemplate := wanted.onTemplate().patch(metadata+"/annotations", template.Meta().Annotations)
	if template.Metadata == nil && len(onTemplate) > 0 {
		operations = append(operations, jsonpatch.NewOperation("add", metadata, struct{}{}))
	}
	return append(operations, onTemplate...)
}

func (a annotations) patch(path string, present map[string]string) []jsonpatch.Operation {
	var operations []jsonpatch.Operation
	for _, key := range slices.Sorted(maps.Keys(a)) {
		at := path + "/" + strings.ReplaceAll(key, "/", "~1")
		switch a[key] {
		case present[key]:
		case "":
			operations = append(operations, jsonpatch.NewOperation("remove", at, nil))
		default:
			operations = append(operations, jsonpatch.NewOperation("add", at, a[key]))
		}
	}
	if present == nil && len(operations) > 0 {
		return slices.Insert(operations, 0, jsonpatch.NewOperation("add", path, struct{}{}))
	}
	return operations
}
