package webhook

import (
	"cmp"
	"context"
	"encoding/json"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/review"
)

func isPod(req *admissionv1.AdmissionRequest) bool {
	return req.Kind.Group == corev1.GroupName && req.Kind.Kind == "Pod"
}

// reviewPod points a new pod at its revision's copies. Whatever happens, it admits the pod.
func (s *stamper) reviewPod(ctx context.Context, req *admissionv1.AdmissionRequest) (out review.Reply) {
	if req.Operation != admissionv1.Create || req.SubResource != "" || req.Namespace == "" ||
		s.Scope.Omits(req.Namespace) {
		return review.Reply{}
	}
	err := guard(s.Log, func() error {
		var pod corev1.Pod
		if err := json.Unmarshal(req.Object.Raw, &pod); err != nil {
			return err
		}
		pod.Namespace = req.Namespace
		// Both sides of the comparison pass through the Go types, so fields unknown here survive.
		before, _ := json.Marshal(&pod)
		if missed := s.Pinner.Pin(ctx, &pod, ptr.Deref(req.DryRun, false)); missed != nil {
			name := api.Word(cmp.Or(pod.Name, pod.GenerateName))
			s.Log.Warn("admitted a pod on live config", "namespace", req.Namespace, "pod", name, "error", missed)
		}
		after, _ := json.Marshal(&pod)
		var err error
		out.Patch, err = jsonpatch.CreatePatch(before, after)
		return err
	})
	if err != nil {
		s.Log.Error("admitted a pod as it was", "namespace", req.Namespace, "error", err)
		return review.Reply{}
	}
	return out
}
