package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"k8s.io/client-go/kubernetes"

	"github.com/landfall-dev/landfall/test/env/toolbox"
)

const (
	nodeName   = "node-1"
	pauseImage = "lab/pause:v1"
)

const cniConfig = `{"cniVersion": "0.4.0", "name": "sandbox", "plugins": [{
  "type": "bridge", "bridge": "cni0", "isDefaultGateway": true,
  "ipam": {"type": "host-local", "subnet": "10.244.0.0/20"}}]}
`

// containerd's root stays under /var/lib, a tmpfs here: overlayfs cannot stack on a container's own overlay.
const containerdConfig = `version = 2
[plugins."io.containerd.internal.v1.opt"]
path = "/run/containerd/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = %q
restrict_oom_score_adj = true
disable_hugetlb_controller = true
disable_apparmor = true
netns_mounts_under_state_dir = true
cni = { bin_dir = %q, conf_dir = %q }
`

const kubeletConfig = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
cgroupRoot: /%s
podLogsDir: %q
volumePluginDir: /run/volume-plugins
failSwapOn: false
makeIPTablesUtilChains: false
resolvConf: ""
clusterDNS: [127.0.0.1] # nothing answers there, but without it each pod gets a stream of warnings
evictionHard: {memory.available: 1Mi}
imageGCHighThresholdPercent: 100
maxPods: 250
serializeImagePulls: false
registryPullQPS: 0
eventRecordQPS: 1000
eventBurst: 2000
kubeAPIQPS: 1000
kubeAPIBurst: 2000
`

func (s *state) busybox() string {
	if path := filepath.Join(s.Programs.Runtime, "bin/busybox"); exists(path) {
		return path
	}
	return filepath.Join(s.Programs.Runtime, "usr/bin/busybox")
}

func (s *state) runtimeCommand(program string, args ...string) *exec.Cmd {
	root := s.Programs.Runtime
	cmd := s.command(filepath.Join(root, "usr/bin", program), args...)
	cmd.Env = append(cmd.Env,
		fmt.Sprintf("PATH=%[1]s/usr/bin:%[1]s/usr/sbin:/usr/sbin:/usr/bin:/sbin:/bin", root),
		"LD_LIBRARY_PATH="+toolbox.LibraryPath(root))
	return cmd
}

func (s *state) startContainerd() (*process, error) {
	if err := os.Mkdir(s.path("cni"), 0o700); err != nil {
		return nil, err
	}
	err := s.write(map[string]string{
		"cni/sandbox.conflist": cniConfig,
		"containerd.toml": fmt.Sprintf(containerdConfig,
			pauseImage, filepath.Join(s.Programs.Runtime, "usr/lib/cni"), s.path("cni")),
	})
	if err != nil {
		return nil, err
	}
	return s.spawn("containerd", s.runtimeCommand("containerd", "--config", s.path("containerd.toml")))
}

// importImage puts the image on the node under its Docker Hub names, which no registry here serves.
func (s *state) importImage(ctx context.Context, containerd *process, image v1.Image) error {
	images := map[name.Reference]v1.Image{}
	for _, tag := range append([]string{pauseImage}, appImages...) {
		reference, err := name.NewTag(tag)
		if err != nil {
			return err
		}
		images[reference] = image
	}
	if err := tarball.MultiRefWriteToFile(s.path("image.tar"), images); err != nil {
		return err
	}
	if err := containerd.await(ctx, func(context.Context) error { return s.runtimeCommand("ctr", "version").Run() }); err != nil {
		return err
	}
	if out, err := s.runtimeCommand("ctr", "-n", "k8s.io", "images", "import", s.path("image.tar")).CombinedOutput(); err != nil {
		return fmt.Errorf("import the node's images: %w: %s", err, out)
	}
	return nil
}

func (s *state) startKubelet(ctx context.Context, api kubernetes.Interface) error {
	config := fmt.Sprintf(kubeletConfig, cgroupName(s.Dir), s.path("pod-logs"))
	if s.Version != "1.30" { // which lacks the setting
		config += "failCgroupV1: false\n"
	}
	if err := s.write(map[string]string{"kubelet.yaml": config}); err != nil {
		return err
	}
	kubelet, err := s.spawn("kubelet", s.command(s.program("kubelet"),
		"--config="+s.path("kubelet.yaml"), "--kubeconfig="+s.path(componentKubeconfig),
		"--root-dir="+s.path("kubelet"), "--cert-dir="+s.path("kubelet", "pki"),
		"--hostname-override="+nodeName, "--node-ip="+nodeIP))
	if err != nil {
		return err
	}
	return kubelet.await(ctx, func(ctx context.Context) error { return schedulable(ctx, api, nodeName) })
}
