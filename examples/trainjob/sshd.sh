# Serves SSH for mpirun, with the job's own key as the host key.
set -e
grep -q '^sshd:' /etc/passwd || echo 'sshd:x:74:74::/var/empty:/bin/false' >>/etc/passwd
mkdir -p /run/sshd /var/empty
# The keys' folder is a mount that anyone may write to, which StrictModes would refuse.
exec "$(command -v sshd)" -De -f /dev/null -h /root/.ssh/id_rsa -o StrictModes=no -o "SetEnv=PATH=$PATH"
