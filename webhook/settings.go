package webhook

import (
	"encoding/json"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/review"
)

// asksForSettings reports whether the request is a command's dry run for the installation's settings.
func asksForSettings(req *admissionv1.AdmissionRequest) bool {
	if !ptr.Deref(req.DryRun, false) {
		return false
	}
	var options metav1.UpdateOptions
	return json.Unmarshal(req.Options.Raw, &options) == nil && options.FieldManager == api.SettingsManager
}

// tellSettings answers with an annotation on the workload. It answers only for a namespace in restamp's scope.
func (s *stamper) tellSettings(req *admissionv1.AdmissionRequest) review.Reply {
	r, err := parse(s.Kinds, req)
	if err != nil || s.Scope.Omits(req.Namespace) {
		return review.Reply{}
	}
	args, _ := json.Marshal(s.PublicArgs) // Strings always encode.
	answered := r.incoming.Metadata.DeepCopy()
	metav1.SetMetaDataAnnotation(answered, api.SettingsPrefix+s.Instance, string(args))
	return review.Reply{
		Patch: []jsonpatch.Operation{jsonpatch.NewOperation("add", "/metadata/annotations", answered.Annotations)},
	}
}
