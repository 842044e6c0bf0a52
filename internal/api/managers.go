package api

import (
	"bytes"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Owns reports whether a manager owns a field or map key of that name, at any depth.
func Owns(write metav1.ManagedFieldsEntry, field string) bool {
	return write.Subresource == "" && write.FieldsV1 != nil &&
		bytes.Contains(write.FieldsV1.GetRawBytes(), []byte(`"f:`+field+`"`))
}
