// Piscina looks for a task among the exports that Node can find without running the file, so one
// function picks among the many.
const { move } = require('piscina');
const tasks = require('./tasks.cjs');

module.exports = ({ task, input, moved }) => {
  const output = tasks[task](input);
  return moved ? move(output) : output;
};
