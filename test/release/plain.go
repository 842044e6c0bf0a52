package release

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/restamp/restamp/test/process"
)

// overlay takes the base's path and a port. It leads the Service to loopback, as the chart's values do.
const overlay = `resources: [%q]
patches:
  - target: {kind: Service}
    patch: |-
      - {op: remove, path: /spec/selector}
      - {op: add, path: /spec/type, value: ExternalName}
      - {op: add, path: /spec/externalName, value: localhost}
      - {op: replace, path: /spec/ports/0/port, value: %d}
replacements:
  - source: {kind: Service, fieldPath: spec.ports.0.port}
    targets:
      - select: {kind: MutatingWebhookConfiguration}
        fieldPaths: [webhooks.*.clientConfig.service.port]
`

// Kustomization is the folder that a release of [Options.Plain] was last applied from.
func (r *Release) Kustomization() string { return r.dir }

// applyPlain uses the folder as a kustomize base, as the manual tells users to.
func (r *Release) applyPlain(ctx context.Context, folder string) error {
	// kustomize refuses an absolute path.
	base, err := filepath.Rel(r.dir, folder)
	if err != nil {
		return err
	}
	kustomization := fmt.Appendf(nil, overlay, base, r.service.port())
	if err := os.WriteFile(filepath.Join(r.dir, "kustomization.yaml"), kustomization, 0o600); err != nil {
		return err
	}
	return process.Run(r.cluster.Kubectl(ctx, "apply", "--kustomize", r.dir))
}
