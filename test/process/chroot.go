package process

import (
	"os"
	"os/exec"
	"syscall"
)

// A Chroot gives a daemon a root file system and a user of its own. It needs no
// root, because the daemon runs in a new user namespace, in which the caller's
// files belong to that user.
type Chroot struct {
	Dir      string
	UID, GID int
}

func (c *Chroot) apply(cmd *exec.Cmd) {
	cmd.Dir = "/"
	attr := cmd.SysProcAttr
	attr.Chroot = c.Dir
	attr.Cloneflags = syscall.CLONE_NEWUSER
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: c.UID, HostID: os.Geteuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: c.GID, HostID: os.Getegid(), Size: 1}}
}
