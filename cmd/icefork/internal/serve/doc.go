// Package serve has the commands that open a lake themselves: serve, demo, restore and principal bootstrap. It turns
// flags and environment variables into a server's parts, and has no logic of the lake.
package serve
