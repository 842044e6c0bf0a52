package cluster

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/restamp/restamp/test/process"
	"github.com/restamp/restamp/test/toolbox"
)

const homeDir = "home"

// Kubectl returns a kubectl command that acts as the administrator.
func (c *Cluster) Kubectl(ctx context.Context, args ...string) *exec.Cmd {
	return c.command(ctx, toolbox.Kubectl, args)
}

// Helm returns a helm command that acts as the administrator.
func (c *Cluster) Helm(ctx context.Context, args ...string) *exec.Cmd {
	return c.command(ctx, toolbox.Helm, args)
}

// InstallCRD returns once the API server serves the file's kind.
func (c *Cluster) InstallCRD(ctx context.Context, file string) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	if err := process.Run(c.Kubectl(ctx, "apply", "--server-side", "--filename", file)); err != nil {
		return err
	}
	// kubectl wait fails on a CRD that has no conditions yet.
	return process.Await(ctx, func(ctx context.Context) error {
		return process.Run(c.Kubectl(ctx, "wait", "--for=condition=Established", "--filename", file))
	})
}

// command inherits only PATH, so that none of the user's contexts, plugins,
// preferences or caches is read or written. The cluster's kubectl comes first
// on it, for post-renderers.
func (c *Cluster) command(ctx context.Context, tool toolbox.Tool, args []string) *exec.Cmd {
	cmd := process.Command(ctx, c.tools[tool], args...)
	cmd.Env = []string{
		"HOME=" + c.path(homeDir),
		"KUBECONFIG=" + c.Kubeconfig,
		"PATH=" + filepath.Dir(c.tools[toolbox.Kubectl]) + string(os.PathListSeparator) + os.Getenv("PATH"),
	}
	return cmd
}
