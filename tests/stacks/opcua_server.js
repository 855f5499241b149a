// An OPC UA server that is not asyncua, in front of a Modbus controller: FOLDER PORT MODBUS_PORT
// It takes only signed and encrypted links, and one user. It prints "ready", and ends with its input.
// It adds a line to FOLDER/sessions for each session. The node `uncertain` is `status` with a doubtful quality.
const fs = require("fs");
const net = require("net");
const ua = require("node-opcua");

const [folder, port, modbusPort] = process.argv.slice(2);
const link = net.connect(Number(modbusPort), "127.0.0.1").setNoDelay();
let queue = Promise.resolve();

function modbus(code, words, tail = []) {
  const body = [1, code, ...words.flatMap((word) => [word >> 8, word & 255]), ...tail];
  const sent = () => new Promise((answer) => link.once("data", answer).write(Buffer.from([0, 0, 0, 0, 0, body.length, ...body])));
  return (queue = queue.then(sent));
}

function register(space, device, name, address, count) {
  const shape = count > 1 ? ua.VariantArrayType.Array : ua.VariantArrayType.Scalar;
  space.addVariable({
    componentOf: device, nodeId: `s=${name}`, browseName: name, dataType: "UInt16",
    valueRank: count > 1 ? 1 : -1, minimumSamplingInterval: 10,
    value: {
      async timestamped_get() {
        const reply = await modbus(3, [address, count]);
        const words = Uint16Array.from({ length: count }, (_, at) => reply.readUInt16BE(9 + 2 * at));
        const statusCode = name === "uncertain" ? ua.StatusCodes.UncertainLastUsableValue : ua.StatusCodes.Good;
        return new ua.DataValue({ statusCode, value: { dataType: "UInt16", arrayType: shape, value: count > 1 ? words : words[0] } });
      },
      async timestamped_set({ value }) {
        const words = count > 1 ? [...value.value] : [value.value];
        await modbus(16, [address, count], [2 * count, ...words.flatMap((word) => [word >> 8, word & 255])]);
        return ua.StatusCodes.Good;
      },
    },
  });
}

(async () => {
  const certificates = new ua.OPCUACertificateManager({ rootFolder: `${folder}/pki`, automaticallyAcceptUnknownCertificate: true });
  const server = new ua.OPCUAServer({
    port: Number(port), host: "127.0.0.1", hostname: "127.0.0.1", allowAnonymous: false,
    securityModes: [ua.MessageSecurityMode.SignAndEncrypt], securityPolicies: [ua.SecurityPolicy.Basic256Sha256],
    serverCertificateManager: certificates, userCertificateManager: certificates,
    certificateFile: `${folder}/plc.pem`, privateKeyFile: `${folder}/plc.key.pem`,
    serverInfo: { applicationUri: "urn:plc" }, serverCapabilities: { maxSessions: 100 },
    userManager: { isValidUser: (user, password) => user === "console" && password === "sesame" },
  });
  await server.initialize();
  const space = server.engine.addressSpace.getOwnNamespace();
  const device = space.addObject({ organizedBy: server.engine.addressSpace.rootFolder.objects, browseName: "cell" });
  const nodes = { command: [0, 10], abort: [10, 2], heartbeat: [12, 1], presence: [13, 1], status: [16, 16], uncertain: [16, 16], force: [60, 1] };
  for (const [name, [address, count]] of Object.entries(nodes)) register(space, device, name, address, count);
  server.on("create_session", () => fs.appendFileSync(`${folder}/sessions`, "opened\n"));
  await server.start();
  console.log("ready");
})();
process.stdin.on("end", () => process.exit()).resume();
