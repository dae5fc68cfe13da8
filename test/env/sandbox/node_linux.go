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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/landfall-dev/landfall/test/env/toolbox"
)

const pauseImage = "lab/pause:v1"

const cniConfig = `{"cniVersion": "0.4.0", "name": "sandbox", "plugins": [{
  "type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true,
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
clusterDNS: [` + nodeIP + `]
clusterDomain: cluster.local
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

// importImages puts the images on the node under their Docker Hub names, which no registry here serves.
func (s *state) importImages(ctx context.Context, containerd *process, busybox v1.Image) error {
	tagged, err := webImages(busybox, s.Programs.TestApp)
	if err != nil {
		return err
	}
	for _, tag := range append([]string{pauseImage}, appImages...) {
		tagged[tag] = busybox
	}
	images := map[name.Reference]v1.Image{}
	for tag, image := range tagged {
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

// startNode returns once pods can be scheduled, and Services can be reached by address and by name.
func (s *state) startNode(ctx context.Context, api kubernetes.Interface) error {
	kubelet, err := s.startKubelet()
	if err != nil {
		return err
	}
	dns, err := s.startDNS()
	if err != nil {
		return err
	}
	// kube-proxy waits a second or more before it looks again for a Node that it did not find.
	err = kubelet.await(ctx, func(ctx context.Context) error {
		_, err := api.CoreV1().Nodes().Get(ctx, nodeName, metav1.GetOptions{})
		return err
	})
	if err != nil {
		return err
	}
	proxy, err := s.startProxy()
	if err != nil {
		return err
	}
	if err := kubelet.await(ctx, func(ctx context.Context) error { return schedulable(ctx, api, nodeName) }); err != nil {
		return err
	}
	if err := proxy.await(ctx, routesServices); err != nil {
		return err
	}
	if err := dns.await(ctx, resolvesServices); err != nil {
		return err
	}
	return serveTargets(api)
}

func (s *state) startKubelet() (*process, error) {
	config := fmt.Sprintf(kubeletConfig, cgroupName(s.Dir), s.path("pod-logs"))
	if s.Version != "1.30" { // which lacks the setting
		config += "failCgroupV1: false\n"
	}
	if err := s.write(map[string]string{"kubelet.yaml": config}); err != nil {
		return nil, err
	}
	return s.spawn("kubelet", s.command(s.program("kubelet"),
		"--config="+s.path("kubelet.yaml"), "--kubeconfig="+s.path(componentKubeconfig),
		"--root-dir="+s.path("kubelet"), "--cert-dir="+s.path("kubelet", "pki"),
		"--hostname-override="+nodeName, "--node-ip="+nodeIP))
}
