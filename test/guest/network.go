package guest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"syscall"

	"github.com/restamp/restamp/test/process"
)

// The guest has QEMU's user networking, and no kube-proxy or DNS. The files in rootfs repeat these addresses.
//
// QEMU leads the first address of the Services to this machine's loopback. That is the Service
// kubernetes, so a pod finds the API server as it does anywhere. In the other direction, the
// API server calls the pod behind a Service, and QEMU listens on the address of each pod.
const (
	network     = "10.0.2.0/24"
	nodeAddress = "10.0.2.100"
	kubeletPort = 10250
)

func services() netip.Prefix { return netip.MustParsePrefix("10.0.2.0/26") }
func pods() netip.Prefix     { return netip.MustParsePrefix("10.0.2.128/26") }

// podPorts are those that the API server can reach on a pod: a test app's, and the webhook's.
func podPorts() []int { return []int{8080, 9443} }

// Isolate runs this program again, with more variables, in a new network namespace.
// It is root only in a user namespace of its own. When ctx ends it is killed, and its children die with it.
func Isolate(ctx context.Context, env ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := process.Command(ctx, self, os.Args[1:]...)
	cmd.Env = append(cmd.Environ(), env...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET
	cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
	cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("making a network namespace, which takes unprivileged user namespaces: %w", err)
	}
	return cmd.Wait()
}

// setUpNetwork makes the addresses of the node and its pods local, so that QEMU can listen on them.
func setUpNetwork(ctx context.Context, busyBox string) error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		// Only a new namespace has none that is up, not even loopback.
		if i.Flags&net.FlagUp != 0 {
			return errors.New("a node boots only in the network namespace that Isolate makes")
		}
	}
	for _, command := range []string{
		"link set lo up",
		"route add local " + nodeAddress + " dev lo src 127.0.0.1 table local",
		"route add local " + pods().String() + " dev lo src 127.0.0.1 table local",
	} {
		if err := process.Run(process.Command(ctx, busyBox, strings.Fields("ip "+command)...)); err != nil {
			return err
		}
	}
	return nil
}

// userNetwork is the argument of QEMU's -netdev.
func userNetwork() string {
	var arg strings.Builder
	forward := func(address string, port int) {
		fmt.Fprintf(&arg, ",hostfwd=tcp:%[1]s:%[2]d-%[1]s:%[2]d", address, port)
	}
	fmt.Fprintf(&arg, "user,id=net,ipv6=off,net=%s,host=%s", network, services().Addr().Next())
	forward(nodeAddress, kubeletPort)
	for address := pods().Addr().Next(); pods().Contains(address); address = address.Next() {
		for _, port := range podPorts() {
			forward(address.String(), port)
		}
	}
	return arg.String()
}
