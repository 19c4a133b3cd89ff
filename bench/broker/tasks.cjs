exports.echo = (value) => value;
exports.cached = Object.assign((value) => value, { cache: true });
for (let i = 0; i < 512; i++) exports[`t${i}`] = (value) => value;
