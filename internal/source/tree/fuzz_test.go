package tree

import "testing"

func FuzzWriter(f *testing.F) {
	f.Add("a/top -> ..\nl -> a/top/..")
	f.Add("l -> /\nl/x\nc = l/x")
	f.Add("a/\n./a/f\nb -> a/../a/f")
	f.Fuzz(checkConfined)
}
