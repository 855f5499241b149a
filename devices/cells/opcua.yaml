# A PLC that runs the handshake, reached over OPC UA. It needs the extra cellconsole[opcua].
# Make this PC's certificate, and have the PLC trust it:
#   openssl req -x509 -newkey rsa:2048 -nodes -days 3650 -keyout console.key.pem -out console.pem \
#     -subj /CN=cellconsole -addext subjectAltName=URI:urn:cellconsole -addext basicConstraints=CA:FALSE \
#     -addext keyUsage=digitalSignature,nonRepudiation,keyEncipherment,dataEncipherment,keyCertSign \
#     -addext extendedKeyUsage=clientAuth
format: 1
drivers: {select: opcua, start: opcua, reset: opcua, safety: opcua}
settings:
  opcua:
    url: opc.tcp://127.0.0.1:4840
    certificate: console.pem
    private_key: console.key.pem
    server_certificate: plc.der          # Exported from the PLC. No other is accepted.
    # user: cellconsole
    # password_variable: PLC_PASSWORD    # The environment variable that holds the password.
    profile:                             # The handshake's registers. Each word is a UInt16.
      command: 'ns=3;s="cell"."command"'       # 10 words
      abort: 'ns=3;s="cell"."abort"'           # 2 words
      heartbeat: 'ns=3;s="cell"."heartbeat"'
      presence: 'ns=3;s="cell"."presence"'
      status: 'ns=3;s="cell"."status"'         # 16 words
# cameras:
#   - {name: overhead, source: 0}
